#include "hlojit/runtime/routines/gemm/driver.h"

namespace hlojit::gemm {
namespace {

struct Avx2 {
  static constexpr int kVectorBytes = 32;
  static constexpr int kRegisters = 16;
  static constexpr bool kHasBf16Dot = false;
};

}  // namespace

void hlojit_gemm_avx2(void* const* buffers, int64_t begin, int64_t end,
                      const StageEnvironment* environment) {
  RunGemm<Avx2>(buffers, begin, end, environment);
}

}  // namespace hlojit::gemm
