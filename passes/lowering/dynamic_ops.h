// What each array op does with run-time sizes.
#pragma once

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit::lowering {

// For each dimension of each array in a value, depth first: an s32 scalar, or null if the
// dimension is static.
using Sizes = std::vector<Instruction*>;

struct SizedValue {
  Instruction* value;  // Of the full size. What lies past the run-time sizes is arbitrary.
  Sizes sizes;
};

// The static form of `op`, which may be `op` itself with other operands.
absl::StatusOr<SizedValue> PadArrayOp(Instruction& op, Builder& b,
                                      absl::Span<const Sizes> operand_sizes);

}  // namespace hlojit::lowering
