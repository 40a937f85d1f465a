// Prices a loop nest. The figures are rough: they have only to rank the nests of one sweep, and to
// tell work that is worth a thread from work that is not.
#pragma once

#include "hlojit/codegen/plan/loops/access_summary.h"
#include "hlojit/codegen/plan/loops/loop_nest.h"

namespace hlojit {

// Sets the nest's cycles and code size, and returns the summary that they come from.
AccessSummary EstimateCost(const Sweep& sweep, LoopNest& nest);

}  // namespace hlojit
