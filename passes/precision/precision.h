// Passes that decide in which float type each instruction works.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// What a back end can do in a low float type. The rest it does in f32.
class FloatSupport {
 public:
  virtual ~FloatSupport() = default;
  virtual bool MayOperandBeLow(const Instruction& instruction, int operand) const = 0;
  virtual bool MayResultBeLow(const Instruction& instruction) const = 0;
  // Whether the low type and f32 may both occur among operands, results and callees' signatures.
  virtual bool MayMix(const Instruction& instruction) const = 0;
};

// Converts between `low` and f32 wherever `support` demands it. Every value stays as it was: a
// result that was low is still rounded to low, and so is each step of a called computation.
absl::StatusOr<bool> NormalizeFloats(Module& module, ElementType low, const FloatSupport& support);

// NormalizeFloats with what the CPU supports. The last covers every type of 8 bits or fewer.
absl::StatusOr<bool> NormalizeBf16(Module& module);
absl::StatusOr<bool> NormalizeF16(Module& module);
absl::StatusOr<bool> NormalizeF8(Module& module);

// Leaves each instruction that computes with one float type. One that had several works in f32, or
// in f64 if that was among them, and rounds once.
absl::StatusOr<bool> RemoveMixedPrecision(Module& module);

// Whether RemoveMixedPrecision would rewrite the instruction.
bool MixesFloatTypes(const Instruction& instruction);

std::vector<ElementType> FloatTypesIn(const Module& module);

// Makes a reduce or reduce-window by a plain narrow add accumulate in f32 and round once.
absl::StatusOr<bool> WidenSums(Module& module);

}  // namespace hlojit
