#include "hlojit/hlo/float_bits.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "llvm/ADT/APFloat.h"

namespace hlojit {
namespace {

using enum ElementType;
using llvm::APFloat;

const llvm::fltSemantics* SemanticsOf(ElementType type) {
  const std::pair<ElementType, const llvm::fltSemantics*> rows[] = {
      {kBF16, &APFloat::BFloat()},
      {kF16, &APFloat::IEEEhalf()},
      {kF8E5M2, &APFloat::Float8E5M2()},
      {kF8E4M3, &APFloat::Float8E4M3()},
      {kF8E3M4, &APFloat::Float8E3M4()},
      {kF8E4M3FN, &APFloat::Float8E4M3FN()},
      {kF8E4M3FNUZ, &APFloat::Float8E4M3FNUZ()},
      {kF8E4M3B11FNUZ, &APFloat::Float8E4M3B11FNUZ()},
      {kF8E5M2FNUZ, &APFloat::Float8E5M2FNUZ()},
      {kF8E8M0FNU, &APFloat::Float8E8M0FNU()},
      {kF4E2M1FN, &APFloat::Float4E2M1FN()},
  };
  for (const auto& [each, semantics] : rows) {
    if (each == type) return semantics;
  }
  return nullptr;
}

APFloat Converted(APFloat value, const llvm::fltSemantics& semantics) {
  bool inexact = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &inexact);
  return value;
}

bool Same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

TEST(FloatBitsTest, DecodesEveryCodeAsApFloatDoes) {
  for (ElementType type : kAllElementTypes) {
    if (!IsNarrowFloat(type)) continue;
    for (uint64_t code = 0; code < uint64_t{1} << BitWidth(type); ++code) {
      const APFloat value(*SemanticsOf(type), llvm::APInt(BitWidth(type), code));
      const double expected =
          value.isNaN() ? NAN : Converted(value, APFloat::IEEEdouble()).convertToDouble();
      ASSERT_TRUE(Same(DecodeFloat(type, code), expected)) << Name(type) << " " << code;
      if (!value.isNaN()) {
        ASSERT_EQ(EncodeFloat(type, expected), code) << Name(type);
      }
    }
  }
}

TEST(FloatBitsTest, RoundsAroundEveryTieAsApFloatDoes) {
  for (ElementType type : kAllElementTypes) {
    if (!IsNarrowFloat(type) || type == kF8E8M0FNU) continue;
    const llvm::fltSemantics& semantics = *SemanticsOf(type);
    double step = 0;
    for (uint64_t code = 0; code < uint64_t{1} << (BitWidth(type) - 1); ++code) {
      const double low = DecodeFloat(type, code);
      if (!std::isfinite(low)) break;
      // Past the largest number, the spacing stays as it was.
      if (const double high = DecodeFloat(type, code + 1); high > low && std::isfinite(high)) {
        step = high - low;
      }
      const double tie = low + step / 2;
      for (double value : {tie, -tie, std::nextafter(tie, 0), std::nextafter(tie, HUGE_VAL)}) {
        const uint64_t expected =
            Converted(APFloat(value), semantics).bitcastToAPInt().getZExtValue();
        ASSERT_TRUE(Same(DecodeFloat(type, EncodeFloat(type, value)), DecodeFloat(type, expected)))
            << Name(type) << " " << value;
      }
    }
  }
}

TEST(FloatBitsTest, EncodesWhatATypeCannotHold) {
  const struct {
    ElementType type;
    long double value;
    uint64_t code;
  } rows[] = {
      {kF16, -1e4000L, 0xFC00},   {kF8E4M3FN, 464, 0x7E},   {kF8E4M3FN, -HUGE_VALL, 0xFF},
      {kF8E4M3FNUZ, -0.0L, 0x00}, {kF8E5M2FNUZ, 1e9, 0x80}, {kF4E2M1FN, HUGE_VALL, 0x7},
      {kF4E2M1FN, NAN, 0x8},      {kF8E8M0FNU, 1.5, 128},   {kF8E8M0FNU, 3, 129},
      {kF8E8M0FNU, 2.9, 128},     {kF8E8M0FNU, 0, 0xFF},    {kF8E8M0FNU, -1, 0xFF},
      {kF8E8M0FNU, 1e-60, 0},     {kF8E8M0FNU, 1e39, 0xFF}, {kBF16, 1 + 0x1p-8L + 0x1p-60L, 0x3F81},
  };
  for (const auto& [type, value, code] : rows) {
    EXPECT_EQ(EncodeFloat(type, value), code) << Name(type) << " " << value;
  }
}

}  // namespace
}  // namespace hlojit
