#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace hlojit {

// Does the logic between vector comparisons in lanes as wide as what was compared. Without mask
// registers, LLVM would pack each mask into bytes first, and unpack the outcome to select with it.
void WidenMasks(llvm::Function& function);

}  // namespace hlojit
