#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// A stage that writes the run's seed to its one buffer.
extern "C" void hlojit_seed(void* const* buffers, int64_t begin, int64_t end,
                            const StageEnvironment* environment);

}  // namespace hlojit
