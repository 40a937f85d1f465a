#include "hlojit/runtime/routines/fft.h"

#include "hlojit/runtime/routines/vector_routines.h"

namespace hlojit {

void hlojit_fft(void* const* buffers, int64_t begin, int64_t end,
                const StageEnvironment* environment) {
  const auto& params = *static_cast<const FftParams*>(environment->params);
  VectorRoutinesFor(params.vector_bytes).fft(buffers, begin, end, environment);
}

}  // namespace hlojit
