#include "hlojit/codegen/emit/elements/calls.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

namespace hlojit {
namespace {

// The part of a SLEEF function's name that chooses its instructions.
const char* SleefUnit(const Target& target, int vector_bits) {
  if (!target.is_x86) return "advsimd";
  if (target.unit == VectorUnit::kBaseline) return "sse2";
  if (vector_bits == 128) return "avx2128";
  return vector_bits == 256 ? "avx2" : "avx512f";
}

int RegisterBits(const Target& target, int needed_bits) {
  if (target.unit == VectorUnit::kBaseline || needed_bits <= 128) return 128;
  return target.unit == VectorUnit::kAvx2 || needed_bits <= 256 ? 256 : 512;
}

// SLEEF's "finz" (with FMA) and "cinz" (without) functions give the same bits at every width. Its
// plain ones choose an algorithm by looking at all lanes.
std::string SleefSymbol(const char* name, llvm::FixedVectorType* type, const Target& target) {
  const bool is_fused = !target.is_x86 || target.unit != VectorUnit::kBaseline;
  return absl::StrCat(is_fused ? "Sleef_finz_" : "Sleef_cinz_", name,
                      type->getElementType()->isFloatTy() ? "f" : "d", type->getNumElements(),
                      "_u10", SleefUnit(target, type->getPrimitiveSizeInBits()));
}

llvm::Function* PureFunction(llvm::Module& module, const std::string& name, llvm::Type* type,
                             int arity) {
  if (llvm::Function* known = module.getFunction(name)) return known;
  const llvm::SmallVector<llvm::Type*, 2> parameters(arity, type);
  auto* function = llvm::Function::Create(llvm::FunctionType::get(type, parameters, false),
                                          llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return function;
}

// Lanes [first, first + count) of `x`, with its last lane repeated past its end.
llvm::Value* Piece(const Lanes& x, int first, int count) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x.type());
  if (vector == nullptr) return x.builder().CreateVectorSplat(count, x.value());
  llvm::SmallVector<int, 16> mask;
  for (int i = 0; i < count; ++i) {
    mask.push_back(std::min<int>(first + i, vector->getNumElements() - 1));
  }
  return x.builder().CreateShuffleVector(x.value(), mask);
}

Lanes Call(llvm::Function* function, absl::Span<const Lanes> operands) {
  llvm::SmallVector<llvm::Value*, 2> arguments;
  llvm::IRBuilder<>& b = operands[0].builder();
  // A lane past the end of an array may be poison, and to branch on that is undefined.
  for (const Lanes& operand : operands) arguments.push_back(b.CreateFreeze(operand.value()));
  return operands[0].With(b.CreateCall(function, arguments));
}

llvm::BasicBlock* NewBlock(llvm::IRBuilder<>& b) {
  return llvm::BasicBlock::Create(b.getContext(), "", b.GetInsertBlock()->getParent());
}

void BranchOnAny(const Lanes& mask, llvm::BasicBlock* if_any, llvm::BasicBlock* if_none) {
  llvm::IRBuilder<>& b = mask.builder();
  llvm::Value* any = mask.type()->isVectorTy() ? b.CreateOrReduce(mask.value()) : mask.value();
  b.CreateCondBr(any, if_any, if_none);
}

}  // namespace

Lanes CallByRegister(absl::Span<const Lanes> operands, const Target& target,
                     absl::FunctionRef<Lanes(absl::Span<const Lanes>)> call) {
  const Lanes& x = operands[0];
  llvm::IRBuilder<>& b = x.builder();
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x.type());
  const int length = vector == nullptr ? 1 : vector->getNumElements();
  const int step = RegisterBits(target, length * x.width()) / x.width();

  llvm::Value* result = nullptr;
  for (int first = 0; first < length; first += step) {
    std::vector<Lanes> pieces;
    for (const Lanes& operand : operands) pieces.push_back(x.With(Piece(operand, first, step)));
    llvm::Value* piece = call(pieces).value();
    if (vector == nullptr) return x.With(b.CreateExtractElement(piece, uint64_t{0}));
    piece = Piece(x.With(piece), 0, length);
    llvm::SmallVector<int, 16> mask;
    for (int i = 0; i < length; ++i) mask.push_back(i < first ? i : length + i - first);
    result = first == 0 ? piece : b.CreateShuffleVector(result, piece, mask);
  }
  return x.With(result);
}

Lanes CallHelper(absl::string_view name, absl::Span<const Lanes> operands, HelperBody body) {
  const Lanes& x = operands[0];
  std::string full_name = absl::StrCat(name, " ");
  llvm::raw_string_ostream(full_name) << *x.type();
  llvm::Function* function = PureFunction(x.module(), full_name, x.type(), operands.size());
  if (function->empty()) {
    function->setLinkage(llvm::Function::InternalLinkage);
    llvm::IRBuilder<> b(llvm::BasicBlock::Create(function->getContext(), "", function));
    std::vector<Lanes> parameters;
    for (llvm::Argument& parameter : function->args()) parameters.emplace_back(b, &parameter);
    b.CreateRet(body(parameters).value());
  }
  return Call(function, operands);
}

void RepeatWhileAny(absl::Span<Lanes> state, absl::FunctionRef<Lanes()> step) {
  llvm::IRBuilder<>& b = state[0].builder();
  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* loop = NewBlock(b);
  b.CreateBr(loop);
  b.SetInsertPoint(loop);
  std::vector<llvm::PHINode*> phis;
  for (Lanes& variable : state) {
    phis.push_back(b.CreatePHI(variable.type(), 2));
    phis.back()->addIncoming(variable.value(), before);
    variable = variable.With(phis.back());
  }
  const Lanes goes_on = step();
  for (size_t i = 0; i < state.size(); ++i) {
    phis[i]->addIncoming(state[i].value(), b.GetInsertBlock());
  }
  llvm::BasicBlock* after = NewBlock(b);
  BranchOnAny(goes_on, loop, after);
  b.SetInsertPoint(after);
}

Lanes UnlessRarely(Lanes usual, Lanes is_rare, absl::FunctionRef<Lanes()> rare) {
  llvm::IRBuilder<>& b = usual.builder();
  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* after = NewBlock(b);
  llvm::BasicBlock* detour = NewBlock(b);
  BranchOnAny(is_rare, detour, after);
  before->getTerminator()->setMetadata(
      llvm::LLVMContext::MD_prof, llvm::MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  b.SetInsertPoint(detour);
  const Lanes mended = usual.Unless(is_rare, rare());
  llvm::BasicBlock* end_of_detour = b.GetInsertBlock();
  b.CreateBr(after);
  b.SetInsertPoint(after);
  llvm::PHINode* result = b.CreatePHI(usual.type(), 2);
  result->addIncoming(usual.value(), before);
  result->addIncoming(mended.value(), end_of_detour);
  return usual.With(result);
}

Lanes Sleef(const char* name, absl::Span<const Lanes> operands, const Target& target) {
  return CallByRegister(operands, target, [&](absl::Span<const Lanes> pieces) {
    auto* type = llvm::cast<llvm::FixedVectorType>(pieces[0].type());
    return Call(
        PureFunction(pieces[0].module(), SleefSymbol(name, type, target), type, pieces.size()),
        pieces);
  });
}

}  // namespace hlojit
