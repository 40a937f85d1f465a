// The edits that shrinking tries. Each changes a module in place, and may leave it invalid.
#pragma once

#include <cstdint>

#include "hlojit/hlo/module.h"

namespace hlojit {

// An edit of one instruction comes in variants, numbered from 0. It returns false, having changed
// nothing, once there are no more.
using Edit = bool (*)(Instruction& op, int variant);

// The computation of `op` becomes the entry, and `op` its root.
bool MakeResult(Instruction& op, int variant);
// The entry's root tuple loses an element.
bool DropResult(Instruction& op, int variant);
// A parameter takes the place of `op` in the entry, and a constant elsewhere.
bool ReplaceWithLeaf(Instruction& op, int variant);
// An operand of the same shape, or one of theirs, takes the place of `op`.
bool Bypass(Instruction& op, int variant);
// A call's callee, a conditional's branch or one trip of a loop takes the place of `op`.
bool Inline(Instruction& op, int variant);
// A loop's state loses an element.
bool DropLoopState(Instruction& op, int variant);

// Every dimension of size `from` gets size `to`, and attributes and constants follow.
void Resize(Module& module, int64_t from, int64_t to);

// Removes what the result does not need, the entry's unused parameters included.
void Tidy(Module& module);

}  // namespace hlojit
