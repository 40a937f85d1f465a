// Each op again, in the shadow's precision.
#pragma once

#include "hlojit/tools/lab/wide/shadowed.h"

namespace hlojit::wide {

// Whether it only bitcasts between complex numbers and pairs of their parts.
bool PairsComplexParts(const Instruction& op);

// Whether the op can be done again on other operands. A side effect cannot, nor a look at bits.
bool CanFollow(const Instruction& op);
// Whether it is followed only in its own type, so that the shadow misses the op's own rounding.
bool IsNoWider(const Instruction& op);

// Sets the shadows of the results of a core op. Where the op makes a choice, as a select or a sort
// does, they follow that of the real values. If it cannot be followed, they are the real results.
void Follow(Builder& b, ShadowStep& step, HostCallBuilder call_host);

// The result of a comparison, or of a conversion to an integer, by the operands' shadows.
Instruction* Decide(Builder& b, ShadowStep step);

}  // namespace hlojit::wide
