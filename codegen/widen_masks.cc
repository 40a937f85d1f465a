#include "hlojit/codegen/widen_masks.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace hlojit {
namespace {

// A comparison of the right width can be extended for free.
int WidthOfMask(const llvm::Value* mask) {
  const auto* compare = llvm::dyn_cast<llvm::CmpInst>(mask);
  return compare != nullptr
             ? static_cast<int>(compare->getOperand(0)->getType()->getScalarSizeInBits())
             : 0;
}

}  // namespace

void WidenMasks(llvm::Function& function) {
  llvm::DenseMap<llvm::Value*, llvm::Value*> wide_forms;
  llvm::IRBuilder<> b(function.getContext());
  for (llvm::Instruction& logic : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::Type* type = logic.getType();
    if (!logic.isBitwiseLogicOp() || !type->isVectorTy() || !type->isIntOrIntVectorTy(1)) continue;
    const int width = std::max(WidthOfMask(logic.getOperand(0)), WidthOfMask(logic.getOperand(1)));
    if (width <= 8) continue;
    llvm::Type* wide_type = type->getWithNewBitWidth(width);
    b.SetInsertPoint(&logic);
    const auto widen = [&](llvm::Value* mask) {
      return b.CreateSExtOrTrunc(wide_forms.lookup_or(mask, mask), wide_type);
    };
    llvm::Value* first = widen(logic.getOperand(0));
    llvm::Value* wide = b.CreateBinOp(llvm::cast<llvm::BinaryOperator>(logic).getOpcode(), first,
                                      widen(logic.getOperand(1)));
    llvm::Value* mask = b.CreateIsNeg(wide);
    wide_forms[mask] = wide;
    logic.replaceAllUsesWith(mask);
    logic.eraseFromParent();
  }
}

}  // namespace hlojit
