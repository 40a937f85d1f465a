#include "hlojit/codegen/emit/elements/transcendentals.h"

#include <cmath>
#include <numbers>

#include "hlojit/codegen/emit/elements/calls.h"
#include "hlojit/codegen/emit/elements/inline_math.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

// From here on, adding 1 to x or to x * x cannot show in a logarithm of either type.
constexpr double kHugeArgument = 0x1p60;

// Just over ln(2), and exact to subtract from an argument for which exp is about to overflow.
constexpr double kStep = 89.0 / 128;

// exp(x) / 2, from exp(x - kStep).
Lanes HalfExpFromStep(Lanes stepped) {
  constexpr double kExcess = 0x1.1c1ec85295575p-9;  // exp(kStep) / 2 - 1.
  return stepped + stepped * kExcess;
}

Lanes Exp(Lanes x, const Target& target) {
  if (target.has_fma) return InlineExp(x);
  if (x.width() == 32) return Sleef("exp", {x}, target);
  // SLEEF's overflows a little before 709.7827129, where it should.
  const Lanes is_near_overflow = x > 709.78;
  const Lanes result = Sleef("exp", {x.Unless(is_near_overflow, x - kStep)}, target);
  return result.Unless(is_near_overflow, HalfExpFromStep(result) * 2);
}

Lanes Log(Lanes x, const Target& target) {
  return target.has_fma ? InlineLog(x, target) : Sleef("log", {x}, target);
}

// For a function that rounds to x near 0. Some of SLEEF's give +0 for the negative subnormal
// that is nearest to 0.
Lanes SleefWithSlopeOne(const char* name, Lanes x, const Target& target) {
  return Sleef(name, {x}, target).Unless(x.Abs() < 1 / kHugeArgument, x);
}

// SLEEF's log1p, asinh and acosh overflow inside on huge arguments.
Lanes Log1p(Lanes x, const Target& target) {
  if (target.has_fma) return InlineLog1p(x);
  return SleefWithSlopeOne("log1p", x, target).Unless(x > kHugeArgument, Log(x, target));
}

Lanes InverseHyperbolic(Opcode opcode, Lanes x, const Target& target) {
  const Lanes far = Log(x.Abs(), target) + std::numbers::ln2;
  if (opcode == Opcode::kAcosh) return Sleef("acosh", {x}, target).Unless(x > kHugeArgument, far);
  return SleefWithSlopeOne("asinh", x, target).Unless(x.Abs() > kHugeArgument, far.WithSignOf(x));
}

// SLEEF's sinh and cosh overflow when exp does, though they are only half as large.
Lanes Hyperbolic(Opcode opcode, Lanes x, const Target& target) {
  constexpr double kFar = 64;  // exp(-x) has long stopped counting.
  const Lanes far = HalfExpFromStep(Exp(x.Abs() - kStep, target));
  const Lanes is_far = x.Abs() > kFar;
  if (opcode == Opcode::kCosh) return Sleef("cosh", {x}, target).Unless(is_far, far);
  return Sleef("sinh", {x}, target).Unless(is_far, far.WithSignOf(x));
}

// SLEEF's erf is past 2 ULP next to the subnormals.
Lanes Erf(Lanes x, const Target& target) {
  if (target.has_fma) return InlineErf(x);
  return Sleef("erf", {x}, target)
      .Unless(x.Abs() < 1 / kHugeArgument, x * (2 * std::numbers::inv_sqrtpi));
}

// Huge angles are rare, and take SLEEF's long reduction.
Lanes SineOrCosine(Lanes x, bool is_cosine, const Target& target) {
  const char* name = is_cosine ? "cos" : "sin";
  if (!target.has_fma) return Sleef(name, {x}, target);
  const auto body = [&](absl::Span<const Lanes> angle) {
    const Lanes usual = InlineSineOrCosine(angle[0], is_cosine);
    return UnlessRarely(usual, IsHugeAngle(angle[0]), [&] { return Sleef(name, angle, target); });
  };
  return CallByRegister(
      {x}, target, [&](absl::Span<const Lanes> piece) { return CallHelper(name, piece, body); });
}

Lanes Atan2(Lanes y, Lanes x, const Target& target) {
  return target.has_fma ? InlineAtan2(y, x) : Sleef("atan2", {y, x}, target);
}

Lanes Power(Lanes x, Lanes y, const Target& target) {
  if (!target.has_fma) {
    // SLEEF gets some f64 powers wrong, so those go to the C library.
    return x.width() == 32 ? Sleef("pow", {x, y}, target) : x.Call(llvm::Intrinsic::pow, y);
  }
  // The code is long, but most of it folds away for a constant base.
  if (llvm::isa<llvm::Constant>(x.value())) return InlinePower(x, y, target);
  return CallHelper("pow", {x, y},
                    [&](absl::Span<const Lanes> v) { return InlinePower(v[0], v[1], target); });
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
  // A scalar's bits would travel to the integer registers and back, which is slow.
  if (!x.type()->isVectorTy() && target.has_fma && opcode != kRsqrt) {
    return CallByRegister(operands, target, [&](absl::Span<const Lanes> vectors) {
      return Transcendental(opcode, vectors, target);
    });
  }
  const auto sleef = [&](const char* name) { return Sleef(name, operands, target); };
  // clang-format off
  switch (opcode) {
    case kExp:      return Exp(x, target);
    case kLog:      return Log(x, target);
    case kLog1p:    return Log1p(x, target);
    case kLogistic: return Logistic(x, target);
    case kTanh:     return target.has_fma ? InlineTanh(x) : sleef("tanh");
    case kErf:      return Erf(x, target);
    case kRsqrt:    return x.Splat(1) / x.Call(llvm::Intrinsic::sqrt);
    case kCos:
    case kSin:      return SineOrCosine(x, opcode == kCos, target);
    case kAcosh:
    case kAsinh:    return InverseHyperbolic(opcode, x, target);
    case kCosh:
    case kSinh:     return Hyperbolic(opcode, x, target);
    case kPower:    return Power(x, operands[1], target);
    case kAcos:     return sleef("acos");
    case kAsin:     return sleef("asin");
    case kAtan:     return Atan2(x, x.Splat(1), target);
    case kAtan2:    return Atan2(x, operands[1], target);
    case kAtanh:    return sleef("atanh");
    case kCbrt:     return sleef("cbrt");
    case kExpm1:    return target.has_fma ? InlineExpm1(x) : sleef("expm1");
    case kTan:      return SleefWithSlopeOne("tan", x, target);
    default:        HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

// None of these rounds more than twice on the way from x. The worst is a rounded value squared,
// which errs by sqrt(2) + 1/2 ULP.
std::optional<Lanes> ShortPower(Lanes x, double exponent) {
  const auto squared = [](Lanes v) { return v * v; };
  const auto sqrt = [](Lanes v) { return v.Call(llvm::Intrinsic::sqrt); };
  // Unlike a square root, a fractional power treats -0 and -inf as it does +0 and +inf.
  const auto root = [&] { return sqrt(x).Abs().Unless(x.Equals(-HUGE_VAL), HUGE_VAL); };
  const Lanes one = x.Splat(1);
  if (exponent == -2) return squared(one / x);
  if (exponent == -1) return one / x;
  if (exponent == -0.5) return one / root();
  if (exponent == 0) return one;
  if (exponent == 0.25) return sqrt(root());
  if (exponent == 0.5) return root();
  if (exponent == 1.5) return root() * x.Abs();
  if (exponent == 3) return squared(x) * x;
  if (exponent == 4) return squared(squared(x));
  return std::nullopt;
}

}  // namespace hlojit
