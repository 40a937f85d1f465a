#pragma once

#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

// Plans a dot or a convolution for which IsLibraryCall holds. The plan, and so each bit of the
// result, depends on the instruction and the unit alone.
RoutinePlan PlanGemm(const Instruction& instruction, VectorUnit unit);

}  // namespace hlojit
