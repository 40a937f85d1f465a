// What the passes that move dimensions about share.
#pragma once

#include "hlojit/hlo/instruction.h"

namespace hlojit {

// The `dimensions` of a broadcast, a transpose or the like.
inline const DimVector& DimsOf(const Instruction& instruction) {
  return instruction.attrs<DimsAttrs>().dims;
}

inline DimVector Inverse(DimSpan permutation) {
  DimVector inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

// The dimensions from the slowest in memory to the fastest, by the shape's declared layout.
inline DimVector MemoryOrder(const Shape& shape) {
  if (shape.layout().empty()) return Sequence(shape.rank());
  return {shape.layout().rbegin(), shape.layout().rend()};
}

}  // namespace hlojit
