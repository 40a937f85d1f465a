// Float normalization for a back end of your own. You answer three questions about what it can do
// in a low float type, and get the pass that does the rest in f32:
//
//   y = bf16 add(a, b)    =>    y = bf16 convert(f32 add(f32 convert(a), f32 convert(b)))
//
// examples/float_support is a whole plugin.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Asked only about instructions that touch the low type, and that compute or move elements. Not
// about those that hand values on, such as tuples, calls and loops; nor those that deal in a type's
// bits: converts, bitcasts and reduce-precision; nor side effects.
class FloatSupport {
 public:
  virtual ~FloatSupport() = default;
  virtual bool MayOperandBeLow(const Instruction& instruction, int operand) const = 0;
  virtual bool MayResultBeLow(const Instruction& instruction) const = 0;
  // Whether the low type and f32 may both occur among operands, results and callees' signatures.
  virtual bool MayMix(const Instruction& instruction) const = 0;
};

// Converts between `low` and f32 wherever `support` demands it. Every value stays as it was: a
// result that was low is still rounded to low, and so is each step of a called computation. Returns
// whether it changed the module, or InvalidArgument unless `low` is a float of fewer than 32 bits.
absl::StatusOr<bool> NormalizeFloats(Module& module, ElementType low, const FloatSupport& support);

}  // namespace hlojit
