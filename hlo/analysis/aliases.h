// Buffers are counted with tuples flattened depth first. These find an alias's arrays in that
// count.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/instruction.h"

namespace hlojit {

// How many arrays stand before the one that `path` leads to. Fails if it leads to none.
absl::StatusOr<int> LeafNumber(const Shape& shape, DimSpan path);

// The same, for a path within one of several `operands`, whose arrays all count.
absl::StatusOr<int> LeafNumber(const Shape& operands, int64_t operand, DimSpan path);

// The shapes of `values` as one tuple.
Shape TupleOfShapes(InstructionSpan values);

}  // namespace hlojit
