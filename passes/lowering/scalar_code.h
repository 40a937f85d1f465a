// Computations on single elements, such as reducers and comparators, applied to whole arrays.
#pragma once

#include <vector>

#include "hlojit/hlo/builder.h"

namespace hlojit {

// Whether it holds only scalar elementwise ops, same-width bitcast-converts, scalar constants and a
// root tuple.
bool IsScalarCode(const Computation& computation);

// Builds the instructions of scalar code again on `arrays`, one for each parameter and all with the
// same dimensions. Returns the copies, by the ids of the originals.
std::vector<Instruction*> MapEachStep(Builder& b, const Computation& code, InstructionSpan arrays);

// The same, but returns the copy of the root.
inline Instruction* MapScalarCode(Builder& b, const Computation& code, InstructionSpan arrays) {
  return MapEachStep(b, code, arrays)[code.root()->id()];
}

}  // namespace hlojit
