#pragma once

#include <chrono>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/tools/lab/recorded_effects.h"

namespace hlojit {

// Runs a module and its variants, again and again. Its side effects happen only on the first run.
class Runner {
 public:
  Runner(const Module& module, CompileOptions compile, const RunOptions& run);

  // For all that it is to run. Their functions point to this object.
  const CompileOptions& compile_options() const { return compile_; }
  const RunOptions& run_options() const { return run_; }
  // For a caller that runs such code by itself.
  RecordedEffects& effects() { return effects_; }

  // For code that takes the module's own path.
  absl::StatusOr<std::vector<Literal>> Run(const Executable& executable,
                                           absl::Span<const Literal> arguments);
  // A variant may never end, as when a loop's float counter stalls. So this gives up with
  // DeadlineExceeded after a second and 20 times the longest Run. That limit takes the place of the
  // options' `cancel`.
  absl::StatusOr<std::vector<Literal>> RunVariant(const Executable& executable,
                                                  absl::Span<const Literal> arguments);

 private:
  RecordedEffects effects_;
  CompileOptions compile_;
  RunOptions run_;
  std::chrono::steady_clock::duration longest_run_{};
};

}  // namespace hlojit
