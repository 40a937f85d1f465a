// The `lapack_*_ffi` custom calls that JAX emits for the CPU.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

bool IsLapackTarget(absl::string_view target);

// Checks every shape and option, since LAPACK ends the process on a bad argument.
absl::StatusOr<RoutinePlan> PlanLapack(const Instruction& call, const MachineModel& machine);

}  // namespace hlojit
