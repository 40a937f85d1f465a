// Which values the numerics fix to the bit.
#pragma once

#include "hlojit/hlo/module.h"

namespace hlojit {

inline bool IsProduct(const Instruction& instruction) {
  return instruction.is(Opcode::kDot) || instruction.is(Opcode::kConvolution);
}

// Whether a reducer does float arithmetic, whose roundings depend on how the elements are grouped.
bool Rounds(const Computation& reducer);

// Whether the operands fix the result's bits, given that those of its callees are fixed. They do
// not for a transcendental, a float sum in any order, or a library routine.
bool HasFixedBits(const Instruction& instruction);

// Whether converting from one type to the other keeps every value, the sign of a zero included.
bool HoldsExactly(ElementType from, ElementType to);

}  // namespace hlojit
