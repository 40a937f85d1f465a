#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// A stage that hands its buffers to the context's host. Its params are the site's number, an
// int64_t.
extern "C" void hlojit_host_call(void* const* buffers, int64_t begin, int64_t end,
                                 const StageEnvironment* environment);

}  // namespace hlojit
