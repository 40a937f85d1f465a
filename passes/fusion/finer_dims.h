#pragma once

#include "hlojit/hlo/computation.h"

namespace hlojit {

// The dimensions over which a fused map is best computed: its own, with some of them split.
//
// If reshape(transpose(x)) makes [120] of [60, 2], then a loop over 120 finds each element of x by
// a division and a remainder. Two loops, over 60 and 2, need neither, and the result is the same
// memory under another shape.
DimVector FinerDims(const Computation& fused);

}  // namespace hlojit
