#include "hlojit/runtime/routines/host_call.h"

namespace hlojit {

void hlojit_host_call(void* const* buffers, int64_t, int64_t, const StageEnvironment* environment) {
  RunContext& context = *environment->context;
  if (context.host == nullptr) {
    context.failure = "no function is given for a custom call";
  } else if (!context.host->Call(*static_cast<const int64_t*>(environment->params), buffers)) {
    context.failure = "a custom call failed";
  }
}

}  // namespace hlojit
