#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Computes what lives in the runtime (custom calls, FFT) from the operands' values.
using ExternalOpHandler =
    std::function<absl::StatusOr<Literal>(const Instruction&, absl::Span<const Literal>)>;

// The reference: runs the core ops of a verified computation as written, plainly and slowly.
// Returns Unimplemented, pointing at the instruction, for an op that lowering should have expanded,
// and DeadlineExceeded once its loops have made `max_trips` trips in all.
absl::StatusOr<Literal> Evaluate(const Computation& computation,
                                 absl::Span<const Literal> arguments,
                                 const ExternalOpHandler& handler = nullptr,
                                 int64_t max_trips = INT64_MAX);
absl::StatusOr<Literal> Evaluate(const Instruction& instruction, absl::Span<const Literal> operands,
                                 const ExternalOpHandler& handler = nullptr);

}  // namespace hlojit
