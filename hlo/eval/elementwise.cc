#include "hlojit/hlo/eval/elementwise.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "absl/numeric/int128.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/status.h"

namespace hlojit::eval {
namespace {

using enum Opcode;

absl::int128 IntegerOf(Element x) {
  return IsSigned(x.type) ? absl::int128(x.Signed()) : absl::int128(x.bits);
}

uint64_t IntegerPower(absl::int128 base, absl::int128 exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t power = 1;
  uint64_t square = absl::Int128Low64(base);
  for (uint64_t rest = absl::Int128Low64(exponent); rest != 0; rest /= 2, square *= square) {
    if (rest % 2 == 1) power *= square;
  }
  return power;
}

// The caller keeps the low bits, which is how integers wrap. A unary op ignores `b`.
absl::uint128 IntegerOp(Opcode opcode, Element a, Element b) {
  const absl::int128 x = IntegerOf(a);
  const absl::int128 y = IntegerOf(b);
  const int width = BitWidth(a.type);
  const int shift = static_cast<int>(std::min<uint64_t>(b.bits, width));
  // clang-format off
  switch (opcode) {
    case kAbs:                  return x < 0 ? -x : x;
    case kNegate:               return -x;
    case kSign:                 return std::clamp<absl::int128>(x, -1, 1);
    case kNot:                  return ~a.bits;
    case kPopcnt:               return std::popcount(a.bits);
    case kCountLeadingZeros:    return width - std::bit_width(a.bits);
    case kAdd:                  return a.type == ElementType::kPred ? x | y : x + y;
    case kSubtract:             return x - y;
    case kMultiply:             return a.bits * b.bits;
    case kMulhi:                return absl::uint128(x) * absl::uint128(y) >> width;
    case kDivide:               return y == 0 ? -1 : x / y;
    case kRemainder:            return y == 0 ? x : x % y;
    case kPower:                return IntegerPower(x, y);
    case kMaximum:              return std::max(x, y);
    case kMinimum:              return std::min(x, y);
    case kAnd:                  return a.bits & b.bits;
    case kOr:                   return a.bits | b.bits;
    case kXor:                  return a.bits ^ b.bits;
    case kShiftLeft:            return absl::uint128(a.bits) << shift;
    case kShiftRightLogical:    return absl::uint128(a.bits) >> shift;
    case kShiftRightArithmetic: return a.Signed() >> std::min(shift, width - 1);
    default:                    HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

long double Transcendental(Opcode opcode, long double x, long double y) {
  // clang-format off
  switch (opcode) {
    case kAcos:     return std::acos(x);
    case kAcosh:    return std::acosh(x);
    case kAsin:     return std::asin(x);
    case kAsinh:    return std::asinh(x);
    case kAtan:     return std::atan(x);
    case kAtan2:    return std::atan2(x, y);
    case kAtanh:    return std::atanh(x);
    case kCbrt:     return std::cbrt(x);
    case kCos:      return std::cos(x);
    case kCosh:     return std::cosh(x);
    case kErf:      return std::erf(x);
    case kExp:      return std::exp(x);
    case kExpm1:    return std::expm1(x);
    case kLog:      return std::log(x);
    case kLog1p:    return std::log1p(x);
    case kLogistic: return 1 / (1 + std::exp(-x));
    case kPower:    return std::pow(x, y);
    case kRsqrt:    return 1 / std::sqrt(x);
    case kSin:      return std::sin(x);
    case kSinh:     return std::sinh(x);
    case kTan:      return std::tan(x);
    case kTanh:     return std::tanh(x);
    default:        HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

template <typename T>
T Maximum(T x, T y) {
  if (x == y) return std::signbit(x) ? y : x;  // -0 is below +0.
  return x > y || std::isnan(x) ? x : y;
}

template <typename T>
T FloatOp(Opcode opcode, T x, T y) {
  // clang-format off
  switch (opcode) {
    case kAbs:              return std::fabs(x);
    case kNegate:           return -x;
    case kSign:             return x > 0 ? 1 : x < 0 ? -1 : x;
    case kCeil:             return std::ceil(x);
    case kFloor:            return std::floor(x);
    case kRoundNearestAfz:  return std::round(x);
    case kRoundNearestEven: return std::nearbyint(x);
    case kSqrt:             return std::sqrt(x);
    case kAdd:              return x + y;
    case kSubtract:         return x - y;
    case kMultiply:         return x * y;
    case kDivide:           return x / y;
    case kRemainder:        return std::fmod(x, y);
    case kMaximum:          return Maximum(x, y);
    case kMinimum:          return -Maximum(-x, -y);
    default:                return static_cast<T>(Transcendental(opcode, x, y));
  }
  // clang-format on
}

// Floats work in f32, or in f64 if any of the types is that, and then round to `type`.
Element Arithmetic(Opcode opcode, ElementType type, Element a, Element b) {
  if (!IsFloat(type)) return Element::FromBits(type, absl::Uint128Low64(IntegerOp(opcode, a, b)));
  const double x = DecodeFloat(a.type, a.bits);
  const double y = DecodeFloat(b.type, b.bits);
  const bool in_f64 = std::max({BitWidth(type), BitWidth(a.type), BitWidth(b.type)}) == 64;
  return {type, EncodeFloat(
                    type, in_f64 ? FloatOp(opcode, x, y)
                                 : FloatOp(opcode, static_cast<float>(x), static_cast<float>(y)))};
}

Element Clamp(ElementType type, Element low, Element x, Element high) {
  const ElementType exact = IsFloat(type) ? ElementType::kF64 : type;
  return Arithmetic(kMinimum, exact, Arithmetic(kMaximum, exact, low, x), high).To(type);
}

bool Compare(const CompareAttrs& attrs, Element x, Element y) {
  const std::partial_ordering order =
      IsFloat(x.type) && attrs.type != CompareType::kTotalOrder
          ? DecodeFloat(x.type, x.bits) <=> DecodeFloat(y.type, y.bits)
          : TotalOrder(x, y);
  // clang-format off
  switch (attrs.direction) {
    case Direction::kEq: return order == 0;
    case Direction::kNe: return order != 0;
    case Direction::kLt: return order < 0;
    case Direction::kLe: return order <= 0;
    case Direction::kGt: return order > 0;
    case Direction::kGe: return order >= 0;
  }
  // clang-format on
  HLOJIT_UNREACHABLE();
}

uint64_t SignBit(const FloatFormat& format) {
  return uint64_t{1} << (format.exponent_bits + format.mantissa_bits);
}

Element ReducePrecision(const ReducePrecisionAttrs& attrs, Element x) {
  const FloatFormat format = FormatOf(x.type);
  const double value = DecodeFloat(x.type, x.bits);
  if (!std::isfinite(value)) return x;
  uint64_t code = x.bits % SignBit(format);
  if (attrs.mantissa_bits < format.mantissa_bits) {
    const uint64_t unit = uint64_t{1} << (format.mantissa_bits - attrs.mantissa_bits);
    code = (code + unit / 2 - 1 + code / unit % 2) / unit * unit;
  }
  // In a type without infinities, the carry can run out of the exponent field.
  double magnitude = code < SignBit(format) ? DecodeFloat(x.type, code) : HUGE_VAL;
  if (attrs.exponent_bits < format.exponent_bits) {
    const int bias = (1 << (attrs.exponent_bits - 1)) - 1;
    if (magnitude >= std::ldexp(1.0, bias + 1)) magnitude = HUGE_VAL;
    if (magnitude < std::ldexp(1.0, 1 - bias)) magnitude = 0;
  }
  return Element::FromNumber(x.type, std::copysign(magnitude, value));
}

Element StochasticConvert(ElementType type, Element x, Element random) {
  const long double value = x.Number();
  long double whole = 0;
  const long double fraction = std::modf(std::fabs(value), &whole);
  if (random.Number() < std::floor(std::ldexp(fraction, BitWidth(random.type)))) whole += 1;
  return Element::FromNumber(type, std::copysign(whole, value));
}

}  // namespace

std::strong_ordering TotalOrder(Element x, Element y) {
  if (x.type != y.type) return TotalOrder(x.To(ElementType::kF64), y.To(ElementType::kF64));
  if (!IsFloat(x.type)) return IsSigned(x.type) ? x.Signed() <=> y.Signed() : x.bits <=> y.bits;
  const uint64_t sign = SignBit(FormatOf(x.type));
  const auto rank = [sign](uint64_t bits) {
    const auto magnitude = static_cast<int64_t>(bits & (sign - 1));
    return (bits & sign) != 0 ? -1 - magnitude : magnitude;
  };
  return rank(x.bits) <=> rank(y.bits);
}

Element Apply(const Instruction& op, absl::Span<const Element> operands) {
  const ElementType type = op.type();
  const Element x = operands[0];
  switch (op.opcode()) {
    case kClamp:
      return Clamp(type, x, operands[1], operands[2]);
    case kCompare:
      return {type, Compare(op.attrs<CompareAttrs>(), x, operands[1])};
    case kConvert:
      return x.To(type);
    case kIsFinite:
      return {type, std::isfinite(DecodeFloat(x.type, x.bits))};
    case kReducePrecision: {
      const ElementType wide =
          std::max(BitWidth(type), BitWidth(x.type)) == 64 ? ElementType::kF64 : ElementType::kF32;
      return ReducePrecision(op.attrs<ReducePrecisionAttrs>(), x.type == type ? x : x.To(wide))
          .To(type);
    }
    case kSelect:
      return operands[x.bits != 0 ? 1 : 2].To(type);
    case kStochasticConvert:
      return StochasticConvert(type, x, operands[1]);
    default:
      return Arithmetic(op.opcode(), type, x, operands.back());
  }
}

}  // namespace hlojit::eval
