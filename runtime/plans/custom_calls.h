// The registry of custom-call targets.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"
#include "hlojit/runtime/host_calls.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

// Returns Unimplemented, pointing at the first custom call whose target is neither built in nor
// the host's. It is for a module as it was read, so that an unused call is reported too.
absl::Status CheckCustomCallTargets(const Module& module, const CustomCalls& hosts = {});

// Its one call has no params yet: they are the number that the program gives the site.
absl::StatusOr<RoutinePlan> PlanHostCall(const Instruction& call);

// PlanRoutine's part for custom calls. The error has no place yet.
absl::StatusOr<RoutinePlan> PlanCustomCall(const Instruction& call, VectorUnit unit,
                                           const MachineModel& machine);

}  // namespace hlojit
