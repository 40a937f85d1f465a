// The square root, tanh and the inverse functions follow Kahan, "Branch cuts for complex elementary
// functions" (1987).
#include "hlojit/passes/lowering/complex_math.h"

#include <cmath>
#include <numbers>

#include "hlojit/hlo/status.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;
using Complex = ComplexExpr;
using std::numbers::ln2;
using std::numbers::pi;

// Past this, exp(-2x) is below an f64's precision, so cosh x and sinh x are both exp(x) / 2.
constexpr int kLargeExponent = 20;

int MaxExponent(Expr x) { return FormatOf(x->type()).bias; }
// Sums of squares are safe between this and its reciprocal.
double Huge(Expr x) { return std::ldexp(1.0, MaxExponent(x) * 2 / 5); }

Expr Abs(Expr x) { return Op(kAbs, x); }
Expr IsInf(Expr x) { return Abs(x) == INFINITY; }
Expr IsNan(Expr x) { return Compare(Direction::kNe, x, x); }

Expr CopySign(Expr magnitude, Expr sign) {
  const int width = BitWidth(sign->type());
  const Expr sign_bit = sign.Bitcast(UnsignedType(width)) & (uint64_t{1} << (width - 1));
  const Expr size = Abs(sign.Like(magnitude));
  return Select(sign_bit == 0, size, Op(Opcode::kNegate, size));
}

// x * y, where a zero wins over an infinity or a NaN.
Expr ZeroAbsorbingProduct(Expr x, Expr y) {
  const Expr product = x * y;
  return Select(((x == 0) | (y == 0)) & IsNan(product), CopySign(0, x) * CopySign(1, y), product);
}

Expr IsInf(Complex z) { return IsInf(z.re) | IsInf(z.im); }
Expr IsZero(Complex z) { return (z.re == 0) & (z.im == 0); }
Expr IsFinite(Complex z) { return Op(kIsFinite, z.re) & Op(kIsFinite, z.im); }
Expr LargerPart(Complex z) { return Op(kMaximum, Abs(z.re), Abs(z.im)); }

Complex Select(Expr condition, Complex z, Complex w) {
  return {formulas::Select(condition, z.re, w.re), formulas::Select(condition, z.im, w.im)};
}
using lowering::Select;

Complex Scaled(Complex z, Expr factor) { return {z.re * factor, z.im * factor}; }
Complex Conjugate(Complex z) { return {z.re, -z.im}; }
// i times the conjugate. It turns sinh, tanh, atanh and asin into sin, tan, atan and asinh.
Complex Swap(Complex z) { return {z.im, z.re}; }
Complex One(Complex like) { return {like.re.Like(1), like.re.Like(0)}; }

Complex Multiply(Complex z, Complex w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

// A power of two that makes z's squares safe, to the given power.
Expr SafeScale(Complex z, double power = 1) {
  const int exponent = MaxExponent(z.re) * 7 / 20 * 2;  // Even, so that its root is exact.
  const double scale = std::pow(2.0, exponent * power);
  const Expr size = Abs(z.re) + Abs(z.im);  // Near enough to the larger part, and cheaper.
  return Select(size > Huge(z.re), 1 / scale, Select(size < 1 / Huge(z.re), size.Like(scale), 1));
}

Expr PlainMagnitude(Complex z) { return Op(kSqrt, z.re * z.re + z.im * z.im); }

// By Smith's method. Where that gives only NaN, C99's rules recover an infinity or a zero.
Complex Divide(Complex z, Complex w) {
  const Expr may_overflow =
      Op(kMaximum, LargerPart(z), LargerPart(w)) >= std::ldexp(1.0, MaxExponent(z.re));
  const Expr scale = Select(may_overflow, z.re.Like(0.5), 1);
  // Dividing both by i leaves the quotient, and puts the divisor's larger part first.
  const Expr turns = Abs(w.re) < Abs(w.im);
  const auto [a, b] = Scaled(Select(turns, {z.im, -z.re}, z), scale);
  const auto [c, d] = Scaled(Select(turns, {w.im, -w.re}, w), scale);
  const Expr ratio = d / c;
  const Expr divisor = c + d * ratio;
  const Complex quotient = {(a + b * ratio) / divisor, (b - a * ratio) / divisor};

  const auto direction = [](Complex v) {
    const auto unit = [](Expr x) { return CopySign(IsInf(x).Convert(x->type()), x); };
    return Select(IsInf(v), {unit(v.re), unit(v.im)}, v);
  };
  const Expr size =
      Select(IsInf(z) & IsFinite(w), INFINITY, Select(IsFinite(z) & IsInf(w), a.Like(0), NAN));
  const Complex limit = Select(IsZero(w), Scaled(z, CopySign(INFINITY, w.re)),
                               Scaled(Multiply(direction(z), Conjugate(direction(w))), size));
  return Select(IsNan(quotient.re) & IsNan(quotient.im), limit, quotient);
}

Complex Sign(Complex z) {
  const Complex safe = Scaled(z, SafeScale(z));
  const Expr magnitude = PlainMagnitude(safe);
  return Select(IsZero(z), z, {safe.re / magnitude, safe.im / magnitude});
}

Complex Sqrt(Complex z) {
  const Complex safe = Scaled(z, SafeScale(z));
  const Expr magnitude = Select(IsInf(z.re), INFINITY, PlainMagnitude(safe));
  const Expr larger = Op(kSqrt, (Abs(safe.re) + magnitude) * 0.5) * SafeScale(z, -0.5);
  const Expr smaller = Select(IsZero(z), 0, Abs(z.im) / (larger + larger));
  const Complex root = Select(IsInf(z.im), {z.re.Like(INFINITY), z.im},
                              Select(z.re < 0, Complex{smaller, larger}, {larger, smaller}));
  return {root.re, CopySign(root.im, z.im)};
}

Complex Cbrt(Complex z) {
  const Expr scale = SafeScale(z);
  const Expr radius = Op(kCbrt, Magnitude(Scaled(z, scale))) / Op(kCbrt, scale);
  const Expr angle = Op(kAtan2, z.im, z.re) / 3;
  return {radius * Op(kCos, angle), ZeroAbsorbingProduct(radius, Op(kSin, angle))};
}

// factor * exp(z), also where exp(z.re) alone would overflow.
Complex Exp(Complex z, double factor = 1) {
  const Expr overflows = z.re > std::floor(MaxExponent(z.re) * ln2);
  const Expr power = Op(kExp, Select(overflows, z.re * 0.5, z.re));
  const Expr rest = Select(overflows, power, 1);
  const Expr first = power * factor;
  const Expr re = ZeroAbsorbingProduct(first, Op(kCos, z.im)) * rest;
  const Expr im = ZeroAbsorbingProduct(first, Op(kSin, z.im)) * rest;
  return {Select((z.re == INFINITY) & IsNan(re), z.re, re), Select(z.im == 0, z.im, im)};
}

Complex Expm1(Complex z) {
  const Complex exp = Exp(z);
  const Expr half_sine = Op(kSin, z.im * 0.5);
  const Expr near_zero = Op(kExpm1, z.re) * Op(kCos, z.im) - 2 * half_sine * half_sine;
  return {Select(Abs(z.re) < 1, near_zero, exp.re - 1), exp.im};
}

Expr LogMagnitude(Complex z) {
  const Expr larger = LargerPart(z);
  const Expr smaller = Op(kMinimum, Abs(z.re), Abs(z.im));
  const Expr near_one = (larger > 0.5) & (larger < 2);
  const Expr ratio = Select(smaller == larger, 1, smaller / larger);
  const Expr excess =
      Select(near_one, (larger - 1) * (larger + 1) + smaller * smaller, ratio * ratio);
  const Expr log = Select(near_one, 0, Op(kLog, larger)) + 0.5 * Op(kLog1p, excess);
  return Select(IsInf(z), INFINITY, log);
}

Complex Log(Complex z) { return {LogMagnitude(z), Op(kAtan2, z.im, z.re)}; }

Complex Log1p(Complex z) {
  const Complex log = Log({z.re + 1, z.im});
  const Expr near_zero = 0.5 * Op(kLog1p, z.re * (z.re + 2) + z.im * z.im);
  return {Select(LargerPart(z) < 0.5, near_zero, log.re), log.im};
}

Complex Logistic(Complex z) {
  const Expr is_left = z.re < 0;
  const Complex left = Select(is_left, z, {-z.re, -z.im});
  const Complex small = Exp(left);
  // 1 + small.re, without its cancellation near the poles.
  const Expr half_cosine = Op(kCos, left.im * 0.5);
  const Expr near_axis = Op(kExpm1, left.re) * Op(kCos, left.im) + 2 * half_cosine * half_cosine;
  return Divide(Select(is_left, small, One(z)),
                {Select(left.re > -1, near_axis, small.re + 1), small.im});
}

// cosh z or sinh z.
Complex Hyperbolic(Opcode opcode, Complex z) {
  const bool is_cosh = opcode == kCosh;
  const Complex moderate = {
      ZeroAbsorbingProduct(Op(opcode, z.re), Op(kCos, z.im)),
      ZeroAbsorbingProduct(Op(is_cosh ? kSinh : kCosh, z.re), Op(kSin, z.im))};
  const auto [re, im] = Exp({Abs(z.re), z.im}, 0.5);
  const Expr sign = CopySign(1, z.re);
  const Complex large = is_cosh ? Complex{re, im * sign} : Complex{re * sign, im};
  return Select(Abs(z.re) > kLargeExponent, large, moderate);
}

Complex Tanh(Complex z) {
  const Expr tangent = Op(kTan, z.im);
  const Expr secant_squared = 1 + tangent * tangent;
  const Expr sinh = Op(kSinh, z.re);
  const Expr divisor = 1 + secant_squared * sinh * sinh;
  const Complex moderate = {secant_squared * Op(kSqrt, 1 + sinh * sinh) * sinh / divisor,
                            tangent / divisor};
  const Expr decay = Op(kExp, -2 * Abs(z.re));
  const Complex large = {CopySign(1, z.re), Select(IsInf(z.re), CopySign(0, tangent),
                                                   4 * tangent / secant_squared * decay)};
  const auto [re, im] = Select(Abs(z.re) > kLargeExponent, large, moderate);
  return {Select(z.re == 0, z.re, re), Select(z.im == 0, z.im, im)};
}

// asin z or acos z.
Complex InverseCircular(Opcode opcode, Complex z) {
  const Complex below = Sqrt({1 - z.re, -z.im});
  const Complex above = Sqrt({1 + z.re, z.im});
  const Expr is_large = IsInf(z) | (LargerPart(z) > Huge(z.re));
  const Expr moderate_height = Op(kAsinh, Multiply(Conjugate(below), above).im);
  const Expr height = CopySign(Select(is_large, LogMagnitude(z) + ln2, moderate_height), z.im);
  if (opcode == kAsin) {
    return {Op(kAtan2, z.re, Select(is_large, Abs(z.im), Multiply(below, above).re)), height};
  }
  return {Select(is_large, Op(kAtan2, Abs(z.im), z.re), 2 * Op(kAtan2, below.re, above.re)),
          -height};
}

Complex Acosh(Complex z) {
  const Complex acos = InverseCircular(kAcos, z);
  return {Abs(acos.im), CopySign(acos.re, z.im)};
}

Complex Atanh(Complex z) {
  const Expr x = Abs(z.re);
  const Expr y = z.im;
  const Expr distance = Magnitude({1 - x, y});  // To the pole.
  const Expr is_large = distance > Huge(x);
  const Expr ratio = x / distance / distance;
  const Expr moderate = Select(distance < 1 / Huge(x), 0.5 * (ln2 - Op(kLog, distance)),
                               0.25 * Op(kLog1p, 4 * ratio));
  const Expr re = Select(is_large, Select(IsInf(distance), 0, ratio), moderate);
  const Expr angle = 0.5 * Op(kAtan2, 2 * y, (1 - x) * (1 + x) - y * y);
  const Expr im = Select(is_large & !IsNan(y), CopySign(pi / 2, y), angle);
  return {CopySign(re, z.re), im};
}

// In f64, since exp magnifies the rounding of its argument.
Complex Power(Complex z, Complex w) {
  const ElementType type = z.re->type();
  const auto convert = [](Complex v, ElementType to) {
    return Complex{v.re.Convert(to), v.im.Convert(to)};
  };
  const auto [a, b] = Log(convert(z, ElementType::kF64));
  const auto [c, d] = convert(w, ElementType::kF64);
  const Complex product = {ZeroAbsorbingProduct(a, c) - ZeroAbsorbingProduct(b, d),
                           ZeroAbsorbingProduct(a, d) + ZeroAbsorbingProduct(b, c)};
  return convert(Exp(product), type);
}

// -i log((x + iy) / sqrt(x^2 + y^2)), which neither argument's scale changes.
Complex Atan2(Complex y, Complex x) {
  const Expr scale = SafeScale({LargerPart(x), LargerPart(y)});
  x = Scaled(x, scale);
  y = Scaled(y, scale);
  const Complex norm = Sqrt(Op(kAdd, Multiply(x, x), Multiply(y, y)));
  const Complex log = Log(Divide({x.re - y.im, x.im + y.re}, norm));
  return {log.im, -log.re};
}

// A NaN wins, as among real numbers.
Complex Extreme(Direction direction, Complex z, Complex w) {
  return Select(Compare(direction, z, w) | IsNan(z.re), z, w);
}

}  // namespace

Expr Magnitude(ComplexExpr z) {
  const Expr magnitude = PlainMagnitude(Scaled(z, SafeScale(z))) * SafeScale(z, -1);
  return Select(IsInf(z), INFINITY, magnitude);
}

Expr Compare(Direction direction, ComplexExpr z, ComplexExpr w) {
  return Select(z.re == w.re, Compare(direction, z.im, w.im), Compare(direction, z.re, w.re));
}

ComplexExpr Op(Opcode opcode, ComplexExpr z) {
  switch (opcode) {
    case kAcos:
    case kAsin:
      return InverseCircular(opcode, z);
    case kAcosh:
      return Acosh(z);
    case kAsinh:
      return Swap(InverseCircular(kAsin, Swap(z)));
    case kAtan:
      return Swap(Atanh(Swap(z)));
    case kAtanh:
      return Atanh(z);
    case kCbrt:
      return Cbrt(z);
    case kCos:
      return Hyperbolic(kCosh, {-z.im, z.re});
    case kCosh:
    case kSinh:
      return Hyperbolic(opcode, z);
    case kExp:
      return Exp(z);
    case kExpm1:
      return Expm1(z);
    case kLog:
      return Log(z);
    case kLog1p:
      return Log1p(z);
    case kLogistic:
      return Logistic(z);
    case kNegate:
      return {-z.re, -z.im};
    case kRsqrt:
      return Divide(One(z), Sqrt(z));
    case kSign:
      return Sign(z);
    case kSin:
      return Swap(Hyperbolic(kSinh, Swap(z)));
    case kSqrt:
      return Sqrt(z);
    case kTan:
      return Swap(Tanh(Swap(z)));
    case kTanh:
      return Tanh(z);
    default:
      HLOJIT_UNREACHABLE();
  }
}

ComplexExpr Op(Opcode opcode, ComplexExpr z, ComplexExpr w) {
  switch (opcode) {
    case kAdd:
    case kSubtract:
      return {Op(opcode, z.re, w.re), Op(opcode, z.im, w.im)};
    case kAtan2:
      return Atan2(z, w);
    case kDivide:
      return Divide(z, w);
    case kMaximum:
      return Extreme(Direction::kGe, z, w);
    case kMinimum:
      return Extreme(Direction::kLe, z, w);
    case kMultiply:
      return Multiply(z, w);
    case kPower:
      return Power(z, w);
    default:
      HLOJIT_UNREACHABLE();
  }
}

}  // namespace hlojit::lowering
