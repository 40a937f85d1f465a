#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

// One call for each transformed axis.
absl::StatusOr<RoutinePlan> PlanFft(const Instruction& fft, const MachineModel& machine);

}  // namespace hlojit
