#pragma once

#include "absl/functional/function_ref.h"
#include "hlojit/codegen/emit/kernels/value_emitter.h"

namespace hlojit {

// Runs a reduce-window that is a prefix along the line through `point`, and hands each step's
// totals to `store`.
void EmitPrefix(ValueEmitter& emitter, const Instruction& op, const Point& point,
                absl::FunctionRef<void(const Point&, const Values&)> store);

}  // namespace hlojit
