// In integers, so that the host's rounding and flushing modes do not matter.
#include "hlojit/runtime/half_floats.h"

#include <algorithm>
#include <bit>

namespace hlojit {
namespace {

// Of f32.
constexpr uint32_t kInfinity = 0x7f80'0000;
constexpr uint32_t kMagnitude = 0x7fff'ffff;
constexpr int kMantissaBits = 23;

// Of f16, which has so many mantissa bits fewer, and whose exponent's bias is so much lower.
constexpr uint32_t kHalfSign = 0x8000;
constexpr uint32_t kHalfInfinity = 0x7c00;
constexpr uint32_t kHalfQuietNan = 0x7e00;
constexpr int kDroppedBits = 13;
constexpr int kBiasDifference = 127 - 15;

// Drops the low `count` bits, rounding to nearest with ties to even.
uint32_t RoundOff(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

}  // namespace

BFloat16::BFloat16(float value) {
  constexpr uint32_t kQuiet = 0x40;
  const auto wide = std::bit_cast<uint32_t>(value);
  bits = (wide & kMagnitude) > kInfinity ? wide >> 16 | kQuiet : RoundOff(wide, 16);
}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

Float16::Float16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = wide & kMagnitude;
  const int exponent = static_cast<int>(magnitude >> kMantissaBits) - kBiasDifference;
  uint32_t narrow = kHalfQuietNan;
  if (exponent <= 0) {
    // A subnormal spells out the leading 1, and drops one bit more for each step down.
    const uint32_t significand = magnitude % (1U << kMantissaBits) + (1U << kMantissaBits);
    narrow = RoundOff(significand, std::min(kDroppedBits + 1 - exponent, 31));
  } else if (magnitude <= kInfinity) {
    narrow = std::min(RoundOff(magnitude - (kBiasDifference << kMantissaBits), kDroppedBits),
                      kHalfInfinity);
  }
  bits = (wide >> 16 & kHalfSign) | narrow;
}

Float16::operator float() const {
  constexpr uint32_t kSmallestNormal = 0x400;
  const uint32_t magnitude = bits & ~kHalfSign;
  uint32_t wide = (magnitude << kDroppedBits) + (kBiasDifference << kMantissaBits);
  if (magnitude >= kHalfInfinity) wide |= kInfinity;
  // This product is exact, and normal in f32.
  if (magnitude < kSmallestNormal) wide = std::bit_cast<uint32_t>(magnitude * 0x1p-24F);
  return std::bit_cast<float>((bits & kHalfSign) << 16 | wide);
}

}  // namespace hlojit
