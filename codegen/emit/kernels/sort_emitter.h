// Sorting by a comparator that no library routine stands for.
#pragma once

#include <cstdint>

#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/instruction.h"

namespace llvm {
class Function;
}  // namespace llvm

namespace hlojit {

// Fills the empty body of `stage`, a StageFunction, with a stable merge sort along the last
// dimension. Its buffers are the operands and then the results, which may not overlap them; its
// rows are the product of the leading dimensions. Any comparator gives some permutation.
void EmitSort(const Instruction& sort, llvm::Function& stage, const Target& target);

}  // namespace hlojit
