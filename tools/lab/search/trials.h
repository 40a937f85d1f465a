#pragma once

#include <chrono>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/lab/search.h"

namespace hlojit {

// Runs variants of a module, and compares them with the original. It points to its arguments.
class Trials {
 public:
  static absl::StatusOr<Trials> Create(const Module& original, absl::Span<const Literal> arguments,
                                       const SearchOptions& options);

  // As SearchOptions::tolerance defines it. Infinite if anything but finite floats differs, or if
  // the variant runs on and on, as a loop does whose float counter has stalled.
  absl::StatusOr<double> ErrorOf(const Module& variant) const;

  // The median call of each, timed in turns.
  absl::Status Time(const Module& original, MixedModule& mixed) const;

 private:
  Trials(absl::Span<const Literal> arguments, const SearchOptions& options);

  absl::Span<const Literal> arguments_;
  CompileOptions compile_;
  RunOptions run_;
  std::vector<Literal> expected_;
  std::chrono::steady_clock::duration patience_{};
};

}  // namespace hlojit
