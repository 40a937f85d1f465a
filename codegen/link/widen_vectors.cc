#include "hlojit/codegen/link/widen_vectors.h"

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

// A wide mask has all ones or all zeros in each lane.
class MaskWidener {
 public:
  void WidenLogic(llvm::BinaryOperator& logic) {
    const int width = std::max(WidthOfMask(logic.getOperand(0)), WidthOfMask(logic.getOperand(1)));
    if (width < 8) return;
    llvm::Value* x = Widen(logic.getOperand(0), width, &logic);
    llvm::Value* y = Widen(logic.getOperand(1), width, &logic);
    Replace(logic, llvm::IRBuilder<>(&logic).CreateBinOp(logic.getOpcode(), x, y),
            logic.getIterator());
  }

  // As wide as what it is combined with. Its incoming values may not have been widened yet.
  void WidenPhi(llvm::PHINode& phi) {
    int width = 8;
    for (const llvm::User* user : phi.users()) {
      for (const llvm::Value* operand : user->operands())
        width = std::max(width, WidthOfMask(operand));
    }
    llvm::PHINode* wide =
        llvm::IRBuilder<>(&phi).CreatePHI(phi.getType()->getWithNewBitWidth(width), 2);
    phis_.emplace_back(&phi, wide);
    Replace(phi, wide, phi.getParent()->getFirstInsertionPt());
  }

  void FinishPhis() {
    for (const auto& [phi, wide] : phis_) {
      const auto width = static_cast<int>(wide->getType()->getScalarSizeInBits());
      for (llvm::BasicBlock* from : phi->blocks()) {
        wide->addIncoming(Widen(phi->getIncomingValueForBlock(from), width, from->getTerminator()),
                          from);
      }
      phi->eraseFromParent();
    }
  }

 private:
  // In the block that makes the mask, so that only the wide form leaves it.
  llvm::Value* Widen(llvm::Value* mask, int width, llvm::Instruction* user) {
    auto* made = llvm::dyn_cast<llvm::Instruction>(mask);
    const bool is_local = made == nullptr || made->getParent() == user->getParent();
    return llvm::IRBuilder<>(is_local ? user : made->getParent()->getTerminator())
        .CreateSExtOrTrunc(wide_forms_.lookup_or(mask, mask),
                           mask->getType()->getWithNewBitWidth(width));
  }

  void Replace(llvm::Instruction& mask, llvm::Value* wide, llvm::BasicBlock::iterator before) {
    llvm::Value* narrow = llvm::IRBuilder<>(mask.getParent(), before).CreateIsNeg(wide);
    wide_forms_[narrow] = wide;
    mask.replaceAllUsesWith(narrow);
  }

  llvm::DenseMap<llvm::Value*, llvm::Value*> wide_forms_;
  std::vector<std::pair<llvm::PHINode*, llvm::PHINode*>> phis_;
};

int LaneCount(const llvm::Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type != nullptr ? static_cast<int>(type->getNumElements()) : 1;
}

llvm::Value* Resize(llvm::Value* vector, int lanes, llvm::BasicBlock::iterator before) {
  const int kept = std::min(lanes, LaneCount(vector));
  llvm::IRBuilder<> b(before->getParent(), before);
  const auto resize = [&](llvm::Value* x) {
    return b.CreateShuffleVector(x, llvm::createSequentialMask(0, kept, lanes - kept));
  };
  if (!vector->getType()->isIntOrIntVectorTy(1)) return resize(vector);
  // LLVM would shuffle a mask one bit at a time.
  return b.CreateIsNeg(resize(b.CreateSExt(vector, vector->getType()->getWithNewBitWidth(32))));
}

}  // namespace

void WidenMasks(llvm::Function& function, bool has_mask_registers) {
  MaskWidener widener;
  std::vector<llvm::Instruction*> masks;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::Type* type = instruction.getType();
    if (has_mask_registers && llvm::isPowerOf2_32(LaneCount(&instruction))) continue;
    if (type->isVectorTy() && type->isIntOrIntVectorTy(1)) masks.push_back(&instruction);
  }
  for (llvm::Instruction* mask : masks) {
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(mask)) {
      widener.WidenPhi(*phi);
    } else if (mask->isBitwiseLogicOp()) {
      widener.WidenLogic(*llvm::cast<llvm::BinaryOperator>(mask));
    }
  }
  widener.FinishPhis();
}

void WidenOddByteShuffles(llvm::Function& function) {
  constexpr int kOneLane = 16;  // Within 128 bits, any shuffle of bytes is one instruction.
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction);
    if (shuffle == nullptr || !shuffle->getType()->isIntOrIntVectorTy(8)) continue;
    const bool is_odd = !llvm::isPowerOf2_32(LaneCount(shuffle)) ||
                        !llvm::isPowerOf2_32(LaneCount(shuffle->getOperand(0)));
    const bool is_plain = shuffle->isConcat() || shuffle->isIdentityWithExtract() ||
                          shuffle->isIdentityWithPadding() ||
                          llvm::all_equal(shuffle->getShuffleMask());
    if (!is_odd || is_plain || LaneCount(shuffle) <= kOneLane) continue;
    llvm::IRBuilder<> b(shuffle);
    const auto widen = [&](llvm::Value* bytes) {
      return b.CreateZExt(bytes, bytes->getType()->getWithNewBitWidth(32));
    };
    llvm::Value* first = widen(shuffle->getOperand(0));
    llvm::Value* wide =
        b.CreateShuffleVector(first, widen(shuffle->getOperand(1)), shuffle->getShuffleMask());
    shuffle->replaceAllUsesWith(b.CreateTrunc(wide, shuffle->getType()));
    shuffle->eraseFromParent();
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
