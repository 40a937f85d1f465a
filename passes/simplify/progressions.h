// Arrays of indices that count in even steps, as `arange` makes them.
#pragma once

#include <cstdint>
#include <optional>

#include "hlojit/hlo/instruction.h"

namespace hlojit {

// The element at (i0, i1, ...) is start + steps[0] * i0 + steps[1] * i1 + ...
struct Progression {
  int64_t start = 0;
  DimVector steps;  // 0 for a dimension of size 1.
};

// Nothing unless `value` is known to be one, with no overflow on the way.
std::optional<Progression> AsProgression(const Instruction& value);

}  // namespace hlojit
