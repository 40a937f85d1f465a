#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit::lowering {

// A rule: select-and-scatter => a reduce-window that finds each window's chosen position, then a
// scatter, or a `map` if no two windows overlap.
Instruction* ExpandSelectAndScatter(Instruction& op, Builder& b);

}  // namespace hlojit::lowering
