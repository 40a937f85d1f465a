// Conditionals on scalars, as straight-line code.
#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit {

// Computes every branch of `conditional` and selects among the results. Returns null unless the
// branches hold only arithmetic on scalars, and that costs at most `budget` simple ops in all.
Instruction* BranchesAsSelects(const Instruction& conditional, int budget, Builder& b);

}  // namespace hlojit
