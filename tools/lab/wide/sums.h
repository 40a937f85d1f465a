#pragma once

#include "hlojit/tools/lab/wide/pair.h"

namespace hlojit::wide {

// A dot or a convolution like `op`, on these operands.
Pair ProductLike(const Instruction& op, Pair lhs, Pair rhs);

// A reduce or a reduce-window like `op`, which adds up `terms`.
Pair SumLike(const Instruction& op, Pair terms, Pair initial);

}  // namespace hlojit::wide
