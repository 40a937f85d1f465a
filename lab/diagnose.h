// Where a module loses accuracy: it runs beside an f64 shadow of itself.
#pragma once

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

struct Diagnosis {};

struct DiagnoseOptions {
  CompileOptions compile;
  RunOptions run;
};

absl::StatusOr<Diagnosis> Diagnose(const Module& module, absl::Span<const Literal> arguments,
                                   const DiagnoseOptions& options = {});

}  // namespace hlojit
