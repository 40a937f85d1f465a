// Makes a module behave as if its floats had another format: docs/precision.md.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

enum class Rounding {
  kNearest,  // Ties go to even.
  kTowardZero,
  kStochastic,  // From RunOptions::seed. The bits do not depend on the thread count.
};

// A format is a float type's name, or `eXmY`: IEEE-like, with X exponent and Y mantissa bits.
struct SimulateOptions {
  // For parameters, finite constants and results. Or mxfp8 or mxfp4, for the operands of dots.
  std::string format;
  // For the running totals of sums, dots and convolutions, which then go in index order.
  std::string accumulate;
  Rounding rounding = Rounding::kNearest;
  bool saturate = false;          // Infinities and overflows become the largest finite value.
  std::vector<std::string> only;  // Opcodes and instructions' names. Empty: all.

  bool operator==(const SimulateOptions&) const = default;
};

// A module with the same signature. Returns InvalidArgument for an unknown format or name.
absl::StatusOr<Module> Simulate(const Module& module, const SimulateOptions& options);

}  // namespace hlojit
