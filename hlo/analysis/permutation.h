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

}  // namespace hlojit
