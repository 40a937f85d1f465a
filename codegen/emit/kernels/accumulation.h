// The loops over taps: reduce, reduce-window, dot and convolution.
#pragma once

#include "hlojit/codegen/emit/kernels/value_emitter.h"

namespace hlojit {

// The op's results at `point`, computed in the innermost scope.
Values EmitAccumulation(ValueEmitter& emitter, const Instruction& op, const Point& point);

}  // namespace hlojit
