#include "hlojit/codegen/widen_vectors.h"

#include "llvm/Analysis/VectorUtils.h"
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

int LaneCount(const llvm::Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type != nullptr ? static_cast<int>(type->getNumElements()) : 1;
}

llvm::Value* Resize(llvm::Value* vector, int lanes, llvm::BasicBlock::iterator before) {
  const int kept = std::min(lanes, LaneCount(vector));
  llvm::IRBuilder<> b(before->getParent(), before);
  return b.CreateShuffleVector(vector, llvm::createSequentialMask(0, kept, lanes - kept));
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

void PadVectorsBetweenBlocks(llvm::Function& function) {
  std::vector<llvm::Instruction*> odd;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isPowerOf2_32(LaneCount(&instruction))) odd.push_back(&instruction);
  }
  for (llvm::Instruction*& instruction : odd) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
    if (phi == nullptr) continue;
    const auto lanes = static_cast<int>(llvm::PowerOf2Ceil(LaneCount(phi)));
    llvm::PHINode* padded = llvm::IRBuilder<>(phi).CreatePHI(
        llvm::FixedVectorType::get(phi->getType()->getScalarType(), lanes),
        phi->getNumIncomingValues());
    for (llvm::BasicBlock* from : phi->blocks()) {
      const int known = padded->getBasicBlockIndex(from);
      padded->addIncoming(known >= 0 ? padded->getIncomingValue(known)
                                     : Resize(phi->getIncomingValueForBlock(from), lanes,
                                              from->getTerminator()->getIterator()),
                          from);
    }
    instruction = llvm::cast<llvm::Instruction>(
        Resize(padded, LaneCount(phi), phi->getParent()->getFirstInsertionPt()));
    phi->replaceAllUsesWith(instruction);
    phi->eraseFromParent();
  }
  for (llvm::Instruction* instruction : odd) {
    llvm::BasicBlock* home = instruction->getParent();
    llvm::Value* padded = nullptr;
    for (llvm::Use& use : llvm::make_early_inc_range(instruction->uses())) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (user->getParent() == home) continue;
      const int lanes = LaneCount(instruction);
      if (padded == nullptr) {
        padded = Resize(instruction, static_cast<int>(llvm::PowerOf2Ceil(lanes)),
                        home->getTerminator()->getIterator());
      }
      use.set(Resize(padded, lanes, user->getIterator()));
    }
  }
}

}  // namespace hlojit
