// How many lanes the vectors of a loop have.
#pragma once

#include <cstdint>

#include "hlojit/codegen/plan/loops/access_summary.h"

namespace hlojit {

// Several whole registers, where that overlaps the latencies of their ops. `summary` and `cycles`
// are those of the same loop with one register.
int64_t OverlappingLanes(int64_t extent, int64_t register_lanes, const AccessSummary& summary,
                         double cycles);

// An index with a division in it has a period. In `y[i, c] = x[i, c] * scale[c]`, with three values
// of c and one loop over both dimensions, lane l of a vector that begins at s wants
// scale[(s + l) % 3]. That is a gather, unless s is always a multiple of 3: with 48 lanes it is one
// fixed shuffle. The same goes for a repeat, an interleaving and interior padding.
//
// Returns the number of lanes that holds whole periods and fills its registers best, or else 0.
int64_t PeriodicLanes(int64_t extent, int64_t register_lanes, int64_t period);

}  // namespace hlojit
