#pragma once

#include "hlojit/codegen/plan/loops/loop_nest.h"

namespace hlojit {

// Decides how threads share a nest, by setting its `parallel` or its `row_filter`. Neither changes
// the order of anything that is computed for one element.
void ShareAmongThreads(const Sweep& sweep, const MachineModel& machine, LoopNest& nest);

}  // namespace hlojit
