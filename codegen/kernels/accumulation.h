// The loops over taps: reduce, reduce-window, dot and convolution.
#pragma once

#include "absl/functional/function_ref.h"
#include "hlojit/codegen/kernels/value_emitter.h"

namespace hlojit {

// The op's results at `point`, computed in the innermost scope.
Values EmitAccumulation(ValueEmitter& emitter, const Instruction& op, const Point& point);

// Runs a reduce-window that is a prefix along the line through `point`, and hands each step's
// totals to `store`.
void EmitPrefix(ValueEmitter& emitter, const Instruction& op, const Point& point,
                absl::FunctionRef<void(const Point&, const Values&)> store);

// The reducer's results on two lists of values, in the innermost scope.
Values EmitCombine(ValueEmitter& emitter, const Computation& reducer, const Values& x,
                   const Values& y);
// For each pair, `on_true` where the condition holds and `on_false` elsewhere.
Values EmitSelect(ValueEmitter& emitter, llvm::Value* condition, Values on_true,
                  const Values& on_false);

}  // namespace hlojit
