// Prices a loop nest. The figures are rough: they have only to rank the nests of one sweep, and to
// tell work that is worth a thread from work that is not.
#pragma once

#include "hlojit/codegen/kernels/loop_nest.h"
#include "hlojit/codegen/kernels/survey.h"

namespace hlojit {

// Sets the nest's cycles and code size, and returns the survey that they come from.
Survey Price(const Sweep& sweep, LoopNest& nest);

}  // namespace hlojit
