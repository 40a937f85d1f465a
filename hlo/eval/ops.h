// The evaluator's ops on arrays. Each takes a verified instruction and its operands' values.
#pragma once

#include "absl/types/span.h"
#include "hlojit/hlo/eval/element_function.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/hlo/literal.h"

namespace hlojit::eval {

using Operands = absl::Span<const Literal>;

Literal Broadcast(const Instruction& op, const Literal& x);
Literal Concatenate(const Instruction& op, Operands parts);
Literal DynamicSlice(const Instruction& op, const Literal& x, Operands starts);
// Writes into `x`, without a copy if nothing else shares it.
Literal DynamicUpdateSlice(Literal x, const Literal& update, Operands starts);
Literal Gather(const Instruction& op, const Literal& x, const Literal& indices);
Literal Iota(const Instruction& op);
Literal Pad(const Instruction& op, const Literal& x, const Literal& value);
Literal Reverse(const Instruction& op, const Literal& x);
Literal Slice(const Instruction& op, const Literal& x);
Literal Transpose(const Instruction& op, const Literal& x);

Literal Convolution(const Instruction& op, const Literal& input, const Literal& kernel);
Literal Dot(const Instruction& op, const Literal& lhs, const Literal& rhs);

Literal Reduce(const Instruction& op, Operands operands, ElementFunction& reducer);
Literal ReduceWindow(const Instruction& op, Operands operands, ElementFunction& reducer);
Literal Scatter(const Instruction& op, Operands operands, ElementFunction& combiner);
Literal Sort(const Instruction& op, Operands operands, ElementFunction& less);
Literal TopK(const Instruction& op, const Literal& x);

}  // namespace hlojit::eval
