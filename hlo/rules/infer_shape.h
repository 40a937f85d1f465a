#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/instruction.h"

namespace hlojit {

// The shape that the instruction's operands, attributes and callees give it, or what is wrong with
// them. What only the declaration can say (a reshape's dimensions, a convert's type) is read from
// instruction.shape(). Float types may mix. The error has no place yet.
absl::StatusOr<Shape> InferShape(const Instruction& instruction);

// Whether InferShape reads the declared shape, so that text cannot leave it out.
bool NeedsDeclaredShape(Opcode opcode);

}  // namespace hlojit
