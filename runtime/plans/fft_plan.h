#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

// One to three calls for each transformed axis.
absl::StatusOr<RoutinePlan> PlanFft(const Instruction& fft, VectorUnit unit,
                                    const MachineModel& machine);

}  // namespace hlojit
