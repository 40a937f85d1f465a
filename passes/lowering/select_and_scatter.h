#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit::lowering {

// A rule: select-and-scatter => a reduce-window that finds each window's chosen position, then a
// scatter, or a `map` if no two windows overlap.
Instruction* ExpandSelectAndScatter(Instruction& op, Builder& b);

// The same, but only the operand's `elements` can be selected, and only the source's `windows` are
// scattered. Each is a pred array, or null for all.
Instruction* ExpandMaskedSelectAndScatter(Instruction& op, Builder& b, Instruction* elements,
                                          Instruction* windows);

}  // namespace hlojit::lowering
