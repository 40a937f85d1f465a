// Against hlo/float_bits.h, which rounds any format in another way.
#include "hlojit/runtime/half_floats.h"

#include <bit>
#include <cmath>
#include <vector>

#include "gtest/gtest.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/runtime/array_view.h"

namespace hlojit {
namespace {

template <typename Half>
void ExpectExactConversions() {
  constexpr ElementType kType = ElementTypeOf<Half>::value;
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const float value = std::bit_cast<Half>(static_cast<uint16_t>(bits));
    const auto expected = static_cast<float>(DecodeFloat(kType, bits));
    ASSERT_TRUE(std::isnan(expected)
                    ? std::isnan(value)
                    : std::bit_cast<uint32_t>(value) == std::bit_cast<uint32_t>(expected))
        << bits;
  }
  // Every f32 that is a tie for either type, or next to one.
  for (uint64_t tie = 0; tie <= UINT32_MAX; tie += 1 << 12) {
    for (const uint32_t bits : {tie - 1, tie, tie + 1}) {
      const auto value = std::bit_cast<float>(bits);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(static_cast<float>(Half(value)))
                                    : Half(value).bits == EncodeFloat(kType, value))
          << bits;
    }
  }
}

TEST(HalfFloatsTest, BFloat16ConvertsExactly) { ExpectExactConversions<BFloat16>(); }
TEST(HalfFloatsTest, Float16ConvertsExactly) { ExpectExactConversions<Float16>(); }

TEST(HalfFloatsTest, AVectorOfThemIsAnArray) {
  const std::vector<Float16> values = {Float16(1), Float16(-2)};
  const ArrayView view(values);
  EXPECT_EQ(view.shape, Shape(ElementType::kF16, {2}));
  EXPECT_EQ(view.As<Float16>().value()[1].bits, 0xc000);
  EXPECT_FALSE(view.As<BFloat16>().ok());
}

}  // namespace
}  // namespace hlojit
