#include "hlojit/runtime/routines/gemm/driver.h"

namespace hlojit::gemm {
namespace {

// SSE2 or NEON.
struct Baseline {
  static constexpr int kVectorBytes = 16;
#ifdef __aarch64__
  static constexpr int kRegisters = 32;
#else
  static constexpr int kRegisters = 15;  // Without FMA, one more holds each product.
#endif
  static constexpr bool kHasBf16Dot = false;
};

}  // namespace

void hlojit_gemm_baseline(void* const* buffers, int64_t begin, int64_t end,
                          const StageEnvironment* environment) {
  RunGemm<Baseline>(buffers, begin, end, environment);
}

}  // namespace hlojit::gemm
