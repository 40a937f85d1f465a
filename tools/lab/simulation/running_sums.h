#pragma once

#include "absl/functional/function_ref.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/expression.h"

namespace hlojit {

// `op`, which IsFloatSum, as an f64 loop over its terms in index order. `round` gets the total
// after each. A product is not rounded before it is added, as in a fused multiply-add.
Instruction* RunningSum(Builder& b, const Instruction& op, InstructionSpan operands,
                        absl::FunctionRef<Expr(Expr)> round);

}  // namespace hlojit
