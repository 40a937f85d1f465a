#include "hlojit/hlo/float_bits.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace hlojit {
namespace {

using enum FloatFormat::Specials;

static_assert(std::numeric_limits<long double>::digits >= 64);

uint64_t SignBit(const FloatFormat& f) {
  return uint64_t{1} << (f.exponent_bits + f.mantissa_bits);
}

uint64_t LargestFiniteCode(const FloatFormat& f) {
  const uint64_t all_ones = SignBit(f) - 1;
  if (f.specials == kIeee) return all_ones - (uint64_t{1} << f.mantissa_bits);
  return f.specials == kAllOnesNan ? all_ones - 1 : all_ones;
}

uint64_t NanCode(const FloatFormat& f, uint64_t sign) {
  if (f.specials == kIeee) {
    return sign | (LargestFiniteCode(f) + 1) | uint64_t{1} << (f.mantissa_bits - 1);
  }
  return f.specials == kAllOnesNan ? sign | (SignBit(f) - 1) : SignBit(f);
}

// The code of a finite magnitude, as if the exponent field had no upper end.
uint64_t RoundMagnitude(const FloatFormat& f, long double magnitude) {
  if (magnitude == 0) return 0;
  const int lowest_exponent = (f.has_sign ? 1 : 0) - f.bias;
  const int exponent = std::clamp(std::ilogb(magnitude), lowest_exponent, 2 << f.exponent_bits);
  const long double steps = std::min(std::scalbn(magnitude, f.mantissa_bits - exponent), 0x1p55L);
  auto whole = static_cast<uint64_t>(steps);
  const long double rest = steps - static_cast<long double>(whole);
  if (rest > 0.5L || (rest == 0.5L && whole % 2 == 1)) ++whole;
  if (!f.has_sign) whole = std::max<uint64_t>(whole, 1) - 1;  // Code 0 is a normal number.
  const int binades = std::min(exponent - lowest_exponent, 1 << f.exponent_bits);
  return (static_cast<uint64_t>(binades) << f.mantissa_bits) + whole;
}

}  // namespace

double DecodeFloat(ElementType type, uint64_t bits) {
  if (type == ElementType::kF64) return std::bit_cast<double>(bits);
  if (type == ElementType::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const FloatFormat f = FormatOf(type);
  const uint64_t code = bits & (SignBit(f) - 1);
  const double sign = (bits & SignBit(f)) != 0 ? -1 : 1;
  const double nan = std::copysign(std::numeric_limits<double>::quiet_NaN(), sign);
  if (f.specials == kNegativeZeroNan && bits == SignBit(f)) return nan;
  if (code > LargestFiniteCode(f)) {
    return f.specials == kIeee && code == LargestFiniteCode(f) + 1 ? sign * HUGE_VAL : nan;
  }
  const int field = static_cast<int>(code >> f.mantissa_bits);
  const int one = 1 << f.mantissa_bits;
  const bool subnormal = field == 0 && f.has_sign;
  const int significand = static_cast<int>(code % one) + (subnormal ? 0 : one);
  return sign * std::ldexp(significand, (subnormal ? 1 : field) - f.bias - f.mantissa_bits);
}

uint64_t EncodeFloat(ElementType type, long double value) {
  if (type == ElementType::kF64) return std::bit_cast<uint64_t>(static_cast<double>(value));
  if (type == ElementType::kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const FloatFormat f = FormatOf(type);
  const uint64_t sign = std::signbit(value) && f.has_sign ? SignBit(f) : 0;
  if (std::isnan(value) || (!f.has_sign && value <= 0)) return NanCode(f, sign);
  const uint64_t largest = LargestFiniteCode(f);
  const uint64_t code = std::isinf(value) ? largest + 1 : RoundMagnitude(f, std::fabs(value));
  if (code <= largest) return code == 0 && f.specials == kNegativeZeroNan ? 0 : sign | code;
  if (f.specials == kIeee) return sign | (largest + 1);
  return f.specials == kNone ? sign | largest : NanCode(f, sign);
}

}  // namespace hlojit
