// In which orders an accumulation may take its taps without changing its result.
#pragma once

#include <cstdint>

#include "hlojit/hlo/instruction.h"

namespace hlojit {

struct ReductionOrder {
  enum Kind : uint8_t {
    kAny,         // Dots, convolutions, and reducers that are plain commutative ops.
    kByPosition,  // Any, if totals are joined with the one of lower position first: an argmax.
    kInGroups,    // Neighbours may be joined first, with the earlier as the first operand.
    kOneByOne,    // From the initial value, a tap at a time.
  };
  Kind kind = kAny;
  // With kByPosition: which of the two results is the position, and whether a NaN among the keys
  // makes the order matter after all.
  int position = 0;
  bool fails_on_nan = false;
};

ReductionOrder ReductionOrderOf(const Instruction& accumulation);

}  // namespace hlojit
