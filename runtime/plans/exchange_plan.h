// The custom calls that collectives are lowered to.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

absl::StatusOr<RoutinePlan> PlanExchange(const Instruction& call, const MachineModel& machine);
absl::StatusOr<RoutinePlan> PlanDeviceId(const Instruction& call, const MachineModel& machine);

// Their routines. These need a Communicator, and so are not among those that link without Abseil.
extern "C" void hlojit_exchange(void* const* buffers, int64_t begin, int64_t end,
                                const StageEnvironment* environment);
extern "C" void hlojit_device_id(void* const* buffers, int64_t begin, int64_t end,
                                 const StageEnvironment* environment);

}  // namespace hlojit
