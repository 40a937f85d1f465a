#pragma once

#include <cstdint>

namespace hlojit {

// For x >= 0 and y > 0.
constexpr int64_t CeilDiv(int64_t x, int64_t y) { return (x + y - 1) / y; }

// Rounds down, also below zero. For y > 0.
constexpr int64_t FloorDiv(int64_t x, int64_t y) { return x / y - (x % y < 0 ? 1 : 0); }

}  // namespace hlojit
