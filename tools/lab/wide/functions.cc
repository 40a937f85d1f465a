// Elementary functions of pairs. The exponential, the sine and the cosine are Taylor series whose
// first terms are added as pairs, and the rest follow from those. An inverse function starts from
// the f64 result, and takes one step of Newton's method: log(x) = y + (x - exp(y)) / exp(y), where
// y is the f64 logarithm and the difference is taken in pairs.
#include <cmath>
#include <numbers>

#include "hlojit/tools/lab/wide/pair.h"

namespace hlojit::wide {
namespace {

using enum Opcode;

// The number, in the shape of `x`.
Pair Number(Pair x, double value) { return {x.high.Like(value)}; }

// Exact, if `factor` is a power of two or a sign.
Pair Scaled(Pair x, Expr factor) {
  return x.Map([&](Expr part) { return part * factor; });
}

// The sum of x^i / (first + i * step)!, up to the term with `last`!. The first `wide_terms` are
// large enough for their rounding to matter.
Pair Series(Pair x, int first, int step, int last, int wide_terms) {
  const auto factorial = [](int n) { return std::round(std::tgamma(n + 1.0)); };
  int n = last - step;
  Expr small = 1 / factorial(last);
  for (; n >= first + wide_terms * step; n -= step) small = small * x.high + 1 / factorial(n);
  Pair sum = {small * x.high};
  for (; n >= first; n -= step) {
    const double high = 1 / factorial(n), low = std::fma(-high, factorial(n), 1) / factorial(n);
    sum = sum + Pair{x.high.Like(high), low != 0 ? x.high.Like(low) : 0};
    if (n > first) sum = sum * x;
  }
  return sum;
}

// `result` where |x| is below `limit` and not zero. Elsewhere f64 gives the special values.
Pair Within(double limit, Opcode opcode, Pair x, Pair result) {
  const Expr size = Op(kAbs, x.high);
  return Select((size < limit) & (size > 0), result, Pair{Op(opcode, x.high)});
}

constexpr double kLargestExponent = 700;

// exp(x) = scale * (1 + rest).
struct Exponential {
  explicit Exponential(Pair x) {
    // The product of the first part of log(2) with any exponent is exact.
    const Expr k = Op(kRoundNearestEven, x.high * std::numbers::log2e);
    const Pair r =
        Normalized(Pair{x.high - k * 0x1.62e42feep-1, x.low} + Pair{k * -0x1.a39ef35793c76p-33});
    rest = r * Series(r, 1, 1, 16, 3);
    // Adding 2^52 leaves an integer in the last bits.
    scale = ((k + (0x1p52 + 1023)).Bitcast(ElementType::kS64) << 52).Bitcast(ElementType::kF64);
  }

  Pair Whole() const { return Scaled(rest + Number(rest, 1), scale); }
  Pair LessOne() const { return Scaled(rest, scale) + (Pair{scale} + Number(rest, -1)); }

  Expr scale = 0;
  Pair rest = {0};
};

struct SineAndCosine {
  explicit SineAndCosine(Pair x) {
    // Each product with the first two parts of pi / 2 is exact, while k is below 2^20.
    const Expr k = Op(kRoundNearestEven, x.high * (2 / std::numbers::pi));
    const Pair r = Normalized(Pair{x.high - k * 0x1.921fb544p+0, x.low} +
                              Pair{k * -0x1.0b4611a6p-34, k * -0x1.3198a2e037073p-69});
    const Pair square = -(r * r);
    const Pair s = r * Series(square, 1, 2, 21, 3), c = Series(square, 0, 2, 20, 3);
    const Expr quadrant = k - Op(kFloor, k * 0.25) * 4;
    const Expr is_odd = (quadrant == 1) | (quadrant == 3);
    const Expr sign = formulas::Select(quadrant < 2, k.Like(1), -1);
    constexpr double kLimit = 0x1p20;
    sine = Within(kLimit, kSin, x, Scaled(Select(is_odd, c, s), sign));
    cosine = Within(kLimit, kCos, x, Scaled(Select(is_odd, -s, c), sign));
  }

  Pair sine = {0};
  Pair cosine = {0};
};

// Given f(y) and f'(y), where y is close to the inverse of f at x.
Pair NewtonStep(Pair x, Expr y, Pair value, Expr slope) {
  return Corrected(y, (x - value).Rounded() / slope);
}

Pair Atan2(Pair y, Pair x) {
  const Expr angle = Op(kAtan2, y.high, x.high);
  const SineAndCosine turn({angle});
  return Corrected(angle, (y * turn.cosine - x * turn.sine).Rounded() /
                              (x.high * turn.cosine.high + y.high * turn.sine.high));
}

Pair Power(Pair x, Pair y) {
  const Expr plain = Op(kPower, x.high, y.high);
  const Pair exponent = y * Apply(kLog, Apply(kAbs, x));
  return Select(Op(kAbs, exponent.high) < kLargestExponent,
                Scaled(Exponential(exponent).Whole(), Op(kSign, plain)), Pair{plain});
}

Pair Extreme(Opcode opcode, Pair x, Pair y) {
  const Expr high = Op(opcode, x.high, y.high);
  if (!x.has_low() && !y.has_low()) return {high};
  return {high, formulas::Select(x.high == y.high, Op(opcode, x.low, y.low),
                                 formulas::Select(high == x.high, x.low, y.low))};
}

}  // namespace

Pair Apply(Opcode opcode, Pair x) {
  const Expr y = Op(opcode, x.high);
  const auto inverse_of = [&](Opcode function, Expr slope) {
    return NewtonStep(x, y, Apply(function, {y}), slope);
  };
  switch (opcode) {
    case kNegate:
      return -x;
    case kAbs:
      return {y, Select(x.high < 0, -x, x).low};
    case kSqrt:
      return NewtonStep(x, y, Pair{y} * Pair{y}, y * 2);
    case kRsqrt:
      return Number(x, 1) / Apply(kSqrt, x);
    case kCbrt:
      return NewtonStep(x, y, Pair{y} * Pair{y} * Pair{y}, y * y * 3);
    case kExp:
      return Within(kLargestExponent, opcode, x, Exponential(x).Whole());
    case kExpm1:
      return Within(kLargestExponent, opcode, x, Exponential(x).LessOne());
    case kLog:
      return inverse_of(kExp, x.high);
    case kLog1p:
      return inverse_of(kExpm1, x.high + 1);
    case kLogistic:
      return Within(kLargestExponent, opcode, x,
                    Number(x, 1) / (Exponential(-x).Whole() + Number(x, 1)));
    case kTanh: {
      const Pair m = Exponential(Scaled(x, 2)).LessOne();
      return Within(kLargestExponent / 2, opcode, x, m / (m + Number(x, 2)));
    }
    case kSinh:
    case kCosh: {
      const Exponential e(Apply(kAbs, x));
      const Pair m = e.LessOne(), whole = e.Whole();
      return Within(kLargestExponent, opcode, x,
                    opcode == kSinh ? Scaled(m + m / whole, Op(kSign, x.high) * 0.5)
                                    : Scaled(whole + Number(x, 1) / whole, 0.5));
    }
    case kAsinh:
      return inverse_of(kSinh, Op(kCosh, y));
    case kAcosh:
      return inverse_of(kCosh, Op(kSinh, y));
    case kAtanh:
      return inverse_of(kTanh, (1 - x.high) * (1 + x.high));
    case kSin:
      return SineAndCosine(x).sine;
    case kCos:
      return SineAndCosine(x).cosine;
    case kTan: {
      const SineAndCosine both(x);
      return both.sine / both.cosine;
    }
    case kAsin:
      return inverse_of(kSin, Op(kCos, y));
    case kAcos:
      return inverse_of(kCos, -Op(kSin, y));
    case kAtan:
      return Atan2(x, Number(x, 1));
    case kErf:
      if (!x.has_low()) return {y};
      return Corrected(y, x.low * Op(kExp, -(x.high * x.high)) * (2 * std::numbers::inv_sqrtpi));
    default:  // Signs, and roundings to an integer.
      return {y};
  }
}

Pair Apply(Opcode opcode, Pair x, Pair y) {
  switch (opcode) {
    case kAdd:
      return x + y;
    case kSubtract:
      return x - y;
    case kMultiply:
      return x * y;
    case kDivide:
      return x / y;
    case kMaximum:
    case kMinimum:
      return Extreme(opcode, x, y);
    case kAtan2:
      return Atan2(x, y);
    case kPower:
      return Power(x, y);
    default: {  // The remainder, which is exact on the high parts.
      const Expr rest = Op(opcode, x.high, y.high);
      const Expr quotient = Op(kRoundNearestEven, (x.high - rest) / y.high);
      return Corrected(rest, x.low - quotient * y.low);
    }
  }
}

}  // namespace hlojit::wide
