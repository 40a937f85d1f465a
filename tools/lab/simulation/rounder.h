#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/expression.h"
#include "hlojit/lab/simulate.h"
#include "hlojit/tools/lab/number_format.h"

namespace hlojit {

// Builds the instructions that round an array to a format. The result is an f32 or f64 array, or
// the operand itself if there is nothing to do.
class Rounder {
 public:
  Rounder(Rounding rounding, bool saturate) : rounding_(rounding), saturate_(saturate) {}

  Rounding rounding() const { return rounding_; }

  Expr Round(Expr x, const NumberFormat& format) { return Round(x, format, saturate_); }

  // The Open Compute Project's MX formats: along the last dimension, each 32 elements of `format`
  // share a power of two as their scale.
  Expr RoundBlocks(Expr matrices, const NumberFormat& format);

 private:
  Expr Round(Expr x, const NumberFormat& format, bool saturate);
  Expr RoundMagnitude(Expr magnitude, const NumberFormat& format);
  // In [0, 1), and new for each call, each element and each run of the computation.
  Expr Noise(Builder& b, const Shape& shape);

  Rounding rounding_;
  bool saturate_;
  absl::flat_hash_map<const Computation*, Instruction*> keys_;
  uint32_t streams_ = 0;
};

}  // namespace hlojit
