// Rewrites of LLVM IR around the vector forms that its back end handles badly.
#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace hlojit {

// Does the logic between vector comparisons in lanes as wide as what was compared. Without mask
// registers, LLVM would pack each mask into bytes first, and unpack the outcome to select with it.
// With them, it does so only for vectors whose length is no power of two.
void WidenMasks(llvm::Function& function, bool has_mask_registers);

// Shuffles bytes in 32-bit lanes, where the operand or the result has no power of two of them. LLVM
// 22 can loop forever on such a shuffle for x86, turning one lane permutation into another and
// back.
void WidenOddByteShuffles(llvm::Function& function);

// Pads to a power of two the vectors that pass between basic blocks. LLVM would take one of any
// other length apart, and pass each lane by itself.
void PadVectorsBetweenBlocks(llvm::Function& function);

}  // namespace hlojit
