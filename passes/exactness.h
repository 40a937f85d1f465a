// Which values the numerics fix to the bit.
#pragma once

#include <optional>

#include "hlojit/hlo/module.h"

namespace hlojit {

inline bool IsProduct(const Instruction& instruction) {
  return instruction.is(Opcode::kDot) || instruction.is(Opcode::kConvolution);
}

// The op, if `computation` is nothing but one binary op on its two parameters, in order or
// commuted.
std::optional<Opcode> PlainBinaryOp(const Computation& computation);

// Whether the operands fix the result's bits, given that those of its callees are fixed. They do
// not for a transcendental, a float sum in any order, or a library routine.
bool HasFixedBits(const Instruction& instruction);

// Whether converting from one type to the other keeps every value, the sign of a zero included.
bool HoldsExactly(ElementType from, ElementType to);

}  // namespace hlojit
