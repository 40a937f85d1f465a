#include "hlojit/codegen/emit/elements/narrow_floats.h"

#include <cmath>
#include <cstdint>

#include "hlojit/hlo/float_bits.h"

namespace hlojit {
namespace {

using enum FloatFormat::Specials;

constexpr int kF32MantissaBits = 23;
constexpr int kF32Bias = 127;
constexpr uint32_t kF32Sign = 0x8000'0000;
constexpr uint32_t kF32Infinity = 0x7f80'0000;
constexpr uint32_t kF32Quiet = 0x0040'0000;  // Also the bits of 2^-127.

// What the conversions need to know of a type with a sign and a zero.
struct Encoding : FloatFormat {
  explicit Encoding(ElementType type)
      : FloatFormat(FormatOf(type)),
        sign_position(exponent_bits + mantissa_bits),
        dropped_bits(kF32MantissaBits - mantissa_bits),
        smallest_normal((kF32Bias + 1 - bias) << kF32MantissaBits),
        nan_code(EncodeFloat(type, NAN)),
        overflow_code(EncodeFloat(type, HUGE_VAL)),
        largest_code(specials == kNone ? overflow_code : overflow_code - 1) {}

  int sign_position;
  int dropped_bits;
  uint32_t smallest_normal;  // As the bits of an f32.
  uint32_t nan_code;
  uint32_t overflow_code;
  uint32_t largest_code;
};

// The smallest f32 that rounds past the largest value of `type`.
float OverflowThreshold(ElementType type, const Encoding& e) {
  const double largest = DecodeFloat(type, e.largest_code);
  const auto tie =
      static_cast<float>(largest + std::ldexp(0.5, std::ilogb(largest) - e.mantissa_bits));
  return e.largest_code % 2 == 1 ? tie : std::nextafter(tie, HUGE_VALF);
}

Lanes WidenByFormat(Lanes code, const Encoding& e) {
  const Lanes magnitude = code & ((1 << e.sign_position) - 1);
  const Lanes normal = (magnitude << e.dropped_bits) + ((kF32Bias - e.bias) << kF32MantissaBits);
  const Lanes subnormal = magnitude.ToFloat(32) * std::ldexp(1, 1 - e.bias - e.mantissa_bits);
  Lanes bits = normal.Unless(magnitude < (1 << e.mantissa_bits), subnormal.AsInteger());
  if (e.specials == kIeee) {
    bits = bits.Unless(magnitude > e.largest_code, normal | kF32Infinity);
  } else if (e.specials != kNone) {
    const Lanes is_nan = (e.specials == kAllOnesNan ? magnitude : code).Equals(e.nan_code);
    bits = bits.Unless(is_nan, kF32Infinity | kF32Quiet);
  }
  return (bits | ((code << (31 - e.sign_position)) & kF32Sign)).AsFloat();
}

Narrowed NarrowByFormat(Lanes x, ElementType type) {
  const Encoding e(type);
  const Lanes magnitude = x.Abs();
  // Adding a number whose last place is the narrow type's has the processor do the rounding.
  const Lanes binade =
      (magnitude.AsInteger() & kF32Infinity).Call(llvm::Intrinsic::umax, e.smallest_normal);
  const Lanes shifter = (binade + (e.dropped_bits << kF32MantissaBits)).AsFloat();
  const Lanes sum = magnitude + shifter;
  Lanes wide = sum - shifter;
  Lanes code =
      sum.AsInteger() - shifter.AsInteger() + ((binade - e.smallest_normal) >> e.dropped_bits);

  const Lanes overflows = magnitude >= OverflowThreshold(type, e);
  wide = wide.Unless(overflows, std::fabs(DecodeFloat(type, e.overflow_code)));
  code = code.Unless(overflows, e.overflow_code).Unless(x.IsNan(), e.nan_code);

  wide = wide.WithSignOf(x);
  Lanes signed_code = code | ((x.AsInteger() >> 31) << e.sign_position);
  if (e.specials == kNone) wide = wide.Unless(x.IsNan(), DecodeFloat(type, e.nan_code));
  if (e.specials == kNegativeZeroNan) {
    wide = wide.Unless(wide.Equals(0), 0);
    signed_code = signed_code.Unless(code.Equals(0), 0);
  }
  return {signed_code.Resize(8 * ByteWidth(type)), wide};
}

// bf16 is the top half of an f32, so rounding is a carry from the bottom half.
Narrowed NarrowToBf16(Lanes x, bool has_short_nans) {
  const Lanes bits = x.AsInteger();
  Lanes carried = bits + 0x7fff + ((bits >> 16) & 1);
  if (!has_short_nans) carried = carried.Unless(x.IsNan(), bits | kF32Quiet);
  return {(carried >> 16).Resize(16), (carried & 0xffff'0000).AsFloat()};
}

// f8e8m0fnu is the exponent field of an f32, but its code 0 is 2^-127 and 255 is NaN.
constexpr int kE8M0Nan = 0xff;

Lanes WidenE8M0(Lanes code) {
  const Lanes bits = code << kF32MantissaBits;
  return bits.Unless(code.Equals(0) | code.Equals(kE8M0Nan), bits | kF32Quiet).AsFloat();
}

Lanes NarrowToE8M0(Lanes x) {
  const Lanes code = (x.AsInteger() + kF32Quiet) >> kF32MantissaBits;  // Ties go up.
  return code.Unless(x < 0x1.8p-127, 0).Unless(~((x > 0) & (x < 0x1.8p127)), kE8M0Nan).Resize(8);
}

}  // namespace

Lanes Widen(Lanes code, ElementType type, const Target& target) {
  if (type == ElementType::kF16 && target.has_f16_conversions) return code.AsFloat().Resize(32);
  code = code.Resize(32);
  if (type == ElementType::kBF16) return (code << 16).AsFloat();
  return type == ElementType::kF8E8M0FNU ? WidenE8M0(code) : WidenByFormat(code, Encoding(type));
}

Narrowed Narrow(Lanes x, ElementType type, bool has_short_nans, const Target& target) {
  const auto from_code = [&](Lanes code) { return Narrowed{code, Widen(code, type, target)}; };
  if (type == ElementType::kBF16) return NarrowToBf16(x, has_short_nans);
  if (type == ElementType::kF8E8M0FNU) return from_code(NarrowToE8M0(x));
  if (type == ElementType::kF16 && target.has_f16_conversions) {
    return from_code(x.Resize(16).AsInteger());
  }
  return NarrowByFormat(x, type);
}

Lanes RoundToOddF32(Lanes x) {
  const Lanes nearest = x.Resize(32);
  const Lanes back = nearest.Resize(64);
  const Lanes truncated = nearest.AsInteger() - (back.Abs() > x.Abs()).Resize(32);
  return (truncated | back.Differs(x).Resize(32)).AsFloat();
}

}  // namespace hlojit
