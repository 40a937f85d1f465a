#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/lab/search.h"
#include "hlojit/tools/lab/runner.h"

namespace hlojit {

// Runs variants of a module, and compares them with the original. It points to that module.
class Trials {
 public:
  Trials(const Module& original, absl::Span<const Literal> arguments, const SearchOptions& options);

  // Call it first. It runs the original.
  absl::Status Start();

  // As SearchOptions::tolerance defines it. Infinite if anything but finite floats differs, or if
  // the variant runs on and on, as a loop does whose float counter has stalled.
  absl::StatusOr<double> ErrorOf(const Module& variant);

  // Adds the error on the second set of inputs, and the median call of each, timed in turns.
  absl::Status Finish(MixedModule& found);

 private:
  struct Inputs {
    std::vector<Literal> arguments;
    std::vector<Literal> expected;
  };

  absl::Status RunOriginal(Inputs& inputs);
  absl::StatusOr<double> ErrorOf(const Executable& variant, const Inputs& inputs);
  absl::Status FindNoiseResults();
  absl::Status Validate(const Executable& mixed, MixedModule& found);

  const Module& module_;
  Runner runner_;
  std::optional<Executable> original_;
  Inputs searched_, second_;
  std::vector<int> noise_results_;
};

}  // namespace hlojit
