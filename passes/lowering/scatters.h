// What the passes that rewrite scatters share.
#pragma once

#include "hlojit/hlo/instruction.h"

namespace hlojit {

// The dimensions of a scatter's operand that its window dimensions stand for, in their order.
inline DimVector SpannedDims(const Instruction& scatter) {
  const IndexedWindows& windows = scatter.attrs<ScatterAttrs>().windows;
  return OtherDims(scatter.operand(0)->shape().rank(), windows.collapsed_dims,
                   windows.operand_batching);
}

// The size of one window, in each dimension of the operand.
inline DimVector WindowSizes(const Instruction& scatter) {
  const DimVector& window_dims = scatter.attrs<ScatterAttrs>().windows.window_dims;
  const DimVector spanned = SpannedDims(scatter);
  DimVector sizes(scatter.operand(0)->shape().rank(), 1);
  for (size_t i = 0; i < spanned.size(); ++i) {
    sizes[spanned[i]] = scatter.operands().back()->dims()[window_dims[i]];
  }
  return sizes;
}

// The gather that reads what `scatter` writes, but clamps the windows that it drops.
inline GatherAttrs MatchingGather(const Instruction& scatter) {
  return {scatter.attrs<ScatterAttrs>().windows, WindowSizes(scatter)};
}

}  // namespace hlojit
