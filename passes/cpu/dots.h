// What PrepareDots takes from other files.
#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit {

// Whether SplitDilatedConvolutions will replace `op` with dense convolutions.
bool SplitsIntoPhases(const Instruction& op);

// Gives a convolution with few output features more of them, one set for each tap along a spatial
// dimension, and adds those up afterwards.
Instruction* TurnTapsIntoFeatures(Instruction& convolution, Builder& b);

// Has a dot's quantized weights widened just before they are used, so that they are never stored
// whole.
Instruction* DequantizeInsideDot(Instruction& dot, Builder& b);

}  // namespace hlojit
