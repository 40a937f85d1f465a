#include "hlojit/codegen/elements/transcendentals.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "absl/strings/str_cat.h"
#include "hlojit/codegen/elements/inline_math.h"
#include "hlojit/hlo/status.h"
#include "llvm/IR/Module.h"

namespace hlojit {
namespace {

// From here on, adding 1 to x or to x * x cannot show in a logarithm of either type.
constexpr double kHugeArgument = 0x1p60;

// The part of a SLEEF function's name that chooses its instructions.
const char* SleefUnit(const Target& target, int vector_bits) {
  if (!target.is_x86) return "advsimd";
  if (target.unit == VectorUnit::kBaseline) return "sse2";
  if (vector_bits == 128) return "avx2128";
  return vector_bits == 256 ? "avx2" : "avx512f";
}

int SleefVectorBits(const Target& target, int needed_bits) {
  if (target.unit == VectorUnit::kBaseline || needed_bits <= 128) return 128;
  return target.unit == VectorUnit::kAvx2 || needed_bits <= 256 ? 256 : 512;
}

// SLEEF's "finz" (with FMA) and "cinz" (without) functions give the same bits at every width. Its
// plain ones choose an algorithm by looking at all lanes.
llvm::FunctionCallee DeclareSleef(llvm::Module& module, const char* name, int arity,
                                  llvm::FixedVectorType* type, const Target& target) {
  const bool is_fused = !target.is_x86 || target.unit != VectorUnit::kBaseline;
  const std::string symbol =
      absl::StrCat(is_fused ? "Sleef_finz_" : "Sleef_cinz_", name,
                   type->getElementType()->isFloatTy() ? "f" : "d", type->getNumElements(), "_u10",
                   SleefUnit(target, type->getPrimitiveSizeInBits()));
  const llvm::SmallVector<llvm::Type*, 2> parameters(arity, type);
  llvm::FunctionCallee callee =
      module.getOrInsertFunction(symbol, llvm::FunctionType::get(type, parameters, false));
  auto* function = llvm::cast<llvm::Function>(callee.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return callee;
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

// Calls SLEEF's 1 ULP function `name`, one register at a time.
Lanes Sleef(const char* name, absl::Span<const Lanes> operands, const Target& target) {
  const Lanes& x = operands[0];
  llvm::IRBuilder<>& b = x.builder();
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x.type());
  const int length = vector == nullptr ? 1 : vector->getNumElements();
  const int step = SleefVectorBits(target, length * x.width()) / x.width();
  const llvm::FunctionCallee callee =
      DeclareSleef(*b.GetInsertBlock()->getModule(), name, operands.size(),
                   llvm::FixedVectorType::get(x.type()->getScalarType(), step), target);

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

Lanes Exp(Lanes x, const Target& target) {
  return target.has_fma ? InlineExp(x) : Sleef("exp", {x}, target);
}

Lanes Log(Lanes x, const Target& target) {
  return target.has_fma ? InlineLog(x) : Sleef("log", {x}, target);
}

// SLEEF's log1p, asinh and acosh overflow inside on huge arguments.
Lanes Log1p(Lanes x, const Target& target) {
  if (target.has_fma) return InlineLog1p(x);
  return Sleef("log1p", {x}, target).Unless(x > kHugeArgument, Log(x, target));
}

Lanes InverseHyperbolic(Opcode opcode, Lanes x, const Target& target) {
  const Lanes far = Log(x.Abs(), target) + std::numbers::ln2;
  if (opcode == Opcode::kAcosh) return Sleef("acosh", {x}, target).Unless(x > kHugeArgument, far);
  return Sleef("asinh", {x}, target).Unless(x.Abs() > kHugeArgument, far.WithSignOf(x));
}

// SLEEF's sinh and cosh overflow when exp does, though they are only half as large.
Lanes Hyperbolic(Opcode opcode, Lanes x, const Target& target) {
  constexpr double kFar = 64;                 // exp(-x) has long stopped counting.
  constexpr double kStep = 89.0 / 128;        // Just over ln(2), and exact to subtract.
  constexpr double kExcess = 0x1.1c1ec85295575p-9;  // exp(kStep) / 2 - 1.
  const Lanes reduced = Exp(x.Abs() - kStep, target);
  const Lanes far = reduced + reduced * kExcess;
  const Lanes is_far = x.Abs() > kFar;
  if (opcode == Opcode::kCosh) return Sleef("cosh", {x}, target).Unless(is_far, far);
  return Sleef("sinh", {x}, target).Unless(is_far, far.WithSignOf(x));
}

// With e = exp(-|x|) and w = e / (1 + e), the result is 1 - w, or e - e * w for negative x. Unlike
// 1 / (1 + exp(-x)), this leaves the division's error a small share of the result.
Lanes Logistic(Lanes x, const Target& target) {
  const Lanes e = Exp(-x.Abs(), target);
  const Lanes w = e / (e + 1);
  const Lanes m = x.Splat(1).Unless(x < 0, e);
  return target.has_fma ? (-m).Fma(w, m) : m - m * w;
}

}  // namespace

Lanes Transcendental(Opcode opcode, absl::Span<const Lanes> operands, const Target& target) {
  using enum Opcode;
  const Lanes& x = operands[0];
  const bool is_f32 = x.width() == 32;
  const auto sleef = [&](const char* name) { return Sleef(name, operands, target); };
  // clang-format off
  switch (opcode) {
    case kExp:      return Exp(x, target);
    case kLog:      return Log(x, target);
    case kLog1p:    return Log1p(x, target);
    case kLogistic: return Logistic(x, target);
    case kTanh:     return target.has_fma ? InlineTanh(x) : sleef("tanh");
    case kErf:      return target.has_fma && is_f32 ? InlineErf(x) : sleef("erf");
    case kRsqrt:    return x.Splat(1) / x.Call(llvm::Intrinsic::sqrt);
    case kAcosh:
    case kAsinh:    return InverseHyperbolic(opcode, x, target);
    case kCosh:
    case kSinh:     return Hyperbolic(opcode, x, target);
    // SLEEF gets some f64 powers wrong, so those go to the C library.
    case kPower:    return is_f32 ? sleef("pow") : x.Call(llvm::Intrinsic::pow, operands[1]);
    case kAcos:     return sleef("acos");
    case kAsin:     return sleef("asin");
    case kAtan:     return sleef("atan");
    case kAtan2:    return sleef("atan2");
    case kAtanh:    return sleef("atanh");
    case kCbrt:     return sleef("cbrt");
    case kCos:      return sleef("cos");
    case kExpm1:    return sleef("expm1");
    case kSin:      return sleef("sin");
    case kTan:      return sleef("tan");
    default:        HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

}  // namespace hlojit
