#include "hlojit/codegen/emit/elements/calls.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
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

}  // namespace

Lanes CallByRegister(absl::Span<const Lanes> operands, const Target& target,
                     absl::FunctionRef<llvm::Function*(llvm::FixedVectorType*)> function_for) {
  const Lanes& x = operands[0];
  llvm::IRBuilder<>& b = x.builder();
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x.type());
  const int length = vector == nullptr ? 1 : vector->getNumElements();
  const int step = RegisterBits(target, length * x.width()) / x.width();
  llvm::Function* callee =
      function_for(llvm::FixedVectorType::get(x.type()->getScalarType(), step));

  llvm::Value* result = nullptr;
  for (int first = 0; first < length; first += step) {
    llvm::SmallVector<llvm::Value*, 2> arguments;
    for (const Lanes& operand : operands) arguments.push_back(Piece(operand, first, step));
    llvm::Value* piece = b.CreateCall(callee, arguments);
    if (vector == nullptr) return x.With(b.CreateExtractElement(piece, uint64_t{0}));
    piece = Piece(x.With(piece), 0, length);
    llvm::SmallVector<int, 16> mask;
    for (int i = 0; i < length; ++i) mask.push_back(i < first ? i : length + i - first);
    result = first == 0 ? piece : b.CreateShuffleVector(result, piece, mask);
  }
  return x.With(result);
}

llvm::Function* Helper(llvm::Module& module, absl::string_view name, llvm::Type* type, int arity,
                       absl::FunctionRef<void(llvm::Function&)> emit_body) {
  std::string full_name = absl::StrCat(name, " ");
  llvm::raw_string_ostream(full_name) << *type;
  llvm::Function* function = PureFunction(module, full_name, type, arity);
  if (function->empty()) {
    function->setLinkage(llvm::Function::InternalLinkage);
    emit_body(*function);
  }
  return function;
}

Lanes Sleef(const char* name, absl::Span<const Lanes> operands, const Target& target) {
  return CallByRegister(operands, target, [&](llvm::FixedVectorType* type) {
    return PureFunction(operands[0].module(), SleefSymbol(name, type, target), type,
                        operands.size());
  });
}

}  // namespace hlojit
