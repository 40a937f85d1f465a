#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

// A custom call of kSortByKeysTarget. Its option `axis` is the last one by default.
absl::StatusOr<RoutinePlan> PlanSortByKeys(const Instruction& call, VectorUnit unit,
                                           const MachineModel& machine);

RoutinePlan PlanTopK(const Instruction& top_k, VectorUnit unit, const MachineModel& machine);

}  // namespace hlojit
