#pragma once

#include <array>

#include "hlojit/tools/engine/foreign/calls.h"
#include "hlojit/tools/engine/foreign/ffi_abi.h"

namespace hlojit::engine {

// A handler of XLA's typed interface, with null for each stage at which it has nothing to do.
ForeignTarget TypedTarget(const std::array<ffi::Handler, ffi::kStageCount>& stages);

// A function of the untyped one: f(results, operands), with further parameters as the call's
// api_version says.
ForeignTarget UntypedTarget(void* function);

}  // namespace hlojit::engine
