#include "hlojit/runtime/routines/seed.h"

namespace hlojit {

void hlojit_seed(void* const* buffers, int64_t, int64_t, const StageEnvironment* environment) {
  *static_cast<uint64_t*>(buffers[0]) = environment->context->seed;
}

}  // namespace hlojit
