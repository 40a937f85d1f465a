// The registry of custom-call targets.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"
#include "hlojit/runtime/routine_plan.h"

namespace hlojit {

// Returns Unimplemented, pointing at the first custom call whose target neither lowering nor the
// registry knows. It is for a module as it was read, so that an unused call is reported too.
absl::Status CheckCustomCallTargets(const Module& module);

// PlanRoutine's part for custom calls. The error has no place yet.
absl::StatusOr<RoutinePlan> PlanCustomCall(const Instruction& call, VectorUnit unit);

}  // namespace hlojit
