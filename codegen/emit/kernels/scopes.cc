#include "hlojit/codegen/emit/kernels/scopes.h"

#include <iterator>

#include "hlojit/hlo/status.h"
#include "llvm/IR/MDBuilder.h"

namespace hlojit {

int64_t LanesOf(const llvm::Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

llvm::Type* WithLanes(llvm::Type* element, int64_t lanes) {
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

llvm::IRBuilder<>& Scopes::At(int depth) {
  b_.SetInsertPoint(scopes_[depth].block);
  return b_;
}

llvm::Value* Scopes::Spread(const Placed& placed, int64_t lanes) {
  if (LanesOf(placed.value) == lanes) return placed.value;
  HLOJIT_CHECK(LanesOf(placed.value) == 1);
  const llvm::IRBuilder<>::InsertPointGuard guard(b_);
  return At(placed.depth).CreateVectorSplat(lanes, placed.value);
}

llvm::Value* Scopes::Select(llvm::Value* condition, llvm::Value* on_true, llvm::Value* on_false) {
  // LLVM turns a scalar condition into a branch, and then takes a vector of an odd length apart.
  const int64_t lanes = LanesOf(on_true);
  if (LanesOf(condition) == 1 && !std::has_single_bit<uint64_t>(lanes)) {
    condition = b_.CreateVectorSplat(lanes, condition);
  }
  return b_.CreateSelect(condition, on_true, on_false);
}

Index Scopes::Bind(llvm::Value* value, int64_t count, int64_t scale) {
  HLOJIT_CHECK(depth() >= 1 && depth() <= 64);
  const Index variable = pool_.Variable(count, {.loops = uint64_t{1} << (depth() - 1)});
  if (!variable.is_constant()) scopes_.back().atoms[variable.terms()[0].atom] = {value, scale};
  return variable * scale;
}

llvm::AllocaInst* Scopes::NewStackSlot(llvm::Type* type) {
  llvm::BasicBlock& entry = scopes_[0].block->getParent()->getEntryBlock();
  llvm::AllocaInst* slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  slot->setAlignment(llvm::Align(64));
  return slot;
}

void Scopes::Hoisted(int depth, absl::FunctionRef<void()> emit) {
  std::vector<Scope> inner(std::make_move_iterator(scopes_.begin() + depth + 1),
                           std::make_move_iterator(scopes_.end()));
  scopes_.resize(depth + 1);
  emit();
  std::ranges::move(inner, std::back_inserter(scopes_));
}

llvm::BasicBlock* Scopes::NewBlock() {
  return llvm::BasicBlock::Create(b_.getContext(), "", scopes_[0].block->getParent());
}

Values Scopes::Loop(llvm::Value* begin, llvm::Value* end, int64_t step, const Values& carried,
                    absl::FunctionRef<Values(llvm::Value*, const Values&)> body) {
  llvm::BasicBlock* header = NewBlock();
  scopes_.push_back({header});
  llvm::PHINode* i = Innermost().CreatePHI(b_.getInt64Ty(), 2);
  Values phis;
  for (llvm::Value* value : carried) phis.push_back(b_.CreatePHI(value->getType(), 2));
  Values next = body(i, phis);

  llvm::BasicBlock* latch = scopes_.back().block;
  llvm::BasicBlock* exit = NewBlock();
  llvm::Value* following = Innermost().CreateAdd(i, b_.getInt64(step), "", true, true);
  b_.CreateCondBr(b_.CreateICmpSLT(following, end), header, exit);
  scopes_.pop_back();

  llvm::BasicBlock* preheader = scopes_.back().block;
  Innermost().CreateBr(header);
  i->addIncoming(begin, preheader);
  i->addIncoming(following, latch);
  for (size_t k = 0; k < phis.size(); ++k) {
    llvm::cast<llvm::PHINode>(phis[k])->addIncoming(carried[k], preheader);
    llvm::cast<llvm::PHINode>(phis[k])->addIncoming(next[k], latch);
  }
  scopes_.back().block = exit;
  Innermost();
  return next;
}

void Scopes::If(llvm::Value* condition, absl::FunctionRef<void()> body) {
  llvm::BasicBlock* then = NewBlock();
  scopes_.push_back({then});
  body();
  llvm::BasicBlock* after = NewBlock();
  Innermost().CreateBr(after);
  scopes_.pop_back();
  Innermost().CreateCondBr(condition, then, after);
  scopes_.back().block = after;
}

llvm::Value* Scopes::Either(int depth, llvm::Value* condition,
                            absl::FunctionRef<llvm::Value*()> usual,
                            absl::FunctionRef<llvm::Value*()> rare) {
  llvm::BasicBlock* blocks[] = {NewBlock(), NewBlock()};
  llvm::BasicBlock* after = NewBlock();
  At(depth).CreateCondBr(condition, blocks[0], blocks[1],
                         llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
  llvm::Value* values[2];
  for (int i = 0; i < 2; ++i) {
    b_.SetInsertPoint(blocks[i]);
    values[i] = i == 0 ? usual() : rare();
    b_.CreateBr(after);
  }
  scopes_[depth].block = after;
  llvm::PHINode* result = At(depth).CreatePHI(values[0]->getType(), 2);
  for (int i = 0; i < 2; ++i) result->addIncoming(values[i], blocks[i]);
  return result;
}

}  // namespace hlojit
