// Runs library routines on literals, for the evaluator.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

// Makes the plan's calls, each over all its rows, on this thread.
absl::StatusOr<Literal> RunPlan(const RoutinePlan& plan, absl::Span<const Literal> operands,
                                const Shape& result_shape, uint64_t seed = 0,
                                Communicator* communicator = nullptr);

// The evaluator's handler for custom calls and FFT.
ExternalOpHandler RoutineHandler(uint64_t seed = 0, Communicator* communicator = nullptr);

}  // namespace hlojit
