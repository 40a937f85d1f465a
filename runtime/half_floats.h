// bf16 and f16 elements for a host's arrays:
//
//   std::vector<BFloat16> x = {BFloat16(1.5f), BFloat16(-2)}, y(2);
//   executable.Run({x}, {y});
//   float first = y[0];
//
// They only store. Arithmetic on them happens in float, to which they widen exactly.
#pragma once

#include <cstdint>

namespace hlojit {

struct BFloat16 {
  BFloat16() = default;
  // Rounds to nearest, with ties to even.
  explicit BFloat16(float value);
  operator float() const;  // NOLINT(google-explicit-constructor): it loses nothing.

  uint16_t bits = 0;
};

struct Float16 {
  Float16() = default;
  // Rounds to nearest, with ties to even. From 65520 up, that is infinity.
  explicit Float16(float value);
  operator float() const;  // NOLINT(google-explicit-constructor): it loses nothing.

  uint16_t bits = 0;
};

}  // namespace hlojit
