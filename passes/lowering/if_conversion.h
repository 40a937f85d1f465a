// Cheap conditionals, as straight-line code.
#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit {

// Computes every branch of `conditional` and selects among the results. Returns null unless the
// branches hold only elementwise arithmetic, and that costs at most `budget` simple ops in all.
// An op on an array counts once for each vector.
Instruction* BranchesAsSelects(const Instruction& conditional, int64_t budget, Builder& b);

}  // namespace hlojit
