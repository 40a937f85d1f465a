// An update in place overwrites its target while it computes the new values. This finds out whether
// those values need an element that may be gone by then.
#pragma once

#include "hlojit/hlo/instruction.h"

namespace hlojit {

// Whether `op` takes a small part out of an array. If the array is to be overwritten, it is cheaper
// to store that part first than to keep all of the array.
bool TakesSmallPart(const Instruction& op);

// Whether fusing `update` with its producers could make it read an element of a target after
// writing there. Small parts of the target do not count, since they can be taken first.
bool MayReadWhatItWrote(const Instruction& update);

}  // namespace hlojit
