#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit::lowering {

// Rules that turn the three batch-norm ops into sums and elementwise ops.
Instruction* ExpandBatchNorm(Instruction& op, Builder& b);
// This one counts the batch with get-dimension-size, and so comes before dynamic sizes are lowered.
Instruction* ExpandDynamicBatchNorm(Instruction& op, Builder& b);

}  // namespace hlojit::lowering
