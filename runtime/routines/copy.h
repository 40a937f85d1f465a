#pragma once

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// A stage that copies buffer 0 to buffer 1. Its rows are bytes.
extern "C" void hlojit_copy(void* const* buffers, int64_t begin, int64_t end,
                            const StageEnvironment* environment);

}  // namespace hlojit
