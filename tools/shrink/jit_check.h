#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/passes/check.h"

namespace hlojit {

struct JitCheck {
  CompileOptions compile;
  RunOptions run;
  Tolerance tolerance;
};

// Compiles `module` and, on each set of arguments, compares its results with the evaluator's and
// with those of one thread. Returns FailedPrecondition if they differ. Every buffer ends at a page
// that may not be touched, and arguments are read-only, so a stray access crashes.
absl::Status CheckJit(const Module& module, absl::Span<const std::vector<Literal>> trials,
                      const JitCheck& check);

}  // namespace hlojit
