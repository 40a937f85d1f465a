#pragma once

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/analysis/machine_model.h"
#include "hlojit/passes/check.h"

namespace hlojit {

struct JitCheck {
  CompileOptions compile;
  RunOptions run;
  Tolerance tolerance;
  // If set, compiled code and the evaluator are both held to this module's results.
  const Module* twin = nullptr;
  // If set, the module is also compiled with this, which has to give the very same bits.
  std::optional<MachineModel> other_machine;
};

// Compiles `module` and, on each set of arguments, compares its results with the evaluator's, with
// those of one thread, and with those that overwrite the donated arguments. Returns
// FailedPrecondition if they differ. Every buffer ends at a page that may not be touched, and
// arguments are read-only, so a stray access crashes.
absl::Status CheckJit(const Module& module, absl::Span<const std::vector<Literal>> trials,
                      const JitCheck& check);

}  // namespace hlojit
