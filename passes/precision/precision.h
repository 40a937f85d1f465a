// Passes that decide in which float type each instruction works.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/float_normalization.h"

namespace hlojit {

// NormalizeFloats with what the CPU supports. The last covers every type of 8 bits or fewer.
absl::StatusOr<bool> NormalizeBf16(Module& module);
absl::StatusOr<bool> NormalizeF16(Module& module);
absl::StatusOr<bool> NormalizeF8(Module& module);

// Whether the back end has code for the instruction's float types, as it does after those three.
bool IsNormalForCpu(const Instruction& instruction);

// Whether normalization skips it: an op that hands values on, whose types others fix, or that deals
// in bits.
bool IsLeftAlone(const Instruction& instruction);

// Leaves each instruction that computes with one float type. One that had several works in f32, or
// in f64 if that was among them, and rounds once.
absl::StatusOr<bool> RemoveMixedPrecision(Module& module);

// Whether RemoveMixedPrecision would rewrite the instruction.
bool MixesFloatTypes(const Instruction& instruction);

std::vector<ElementType> FloatTypesIn(const Module& module);

// Makes a reduce or reduce-window by a plain narrow add accumulate in f32 and round once.
absl::StatusOr<bool> WidenSums(Module& module);

}  // namespace hlojit
