#include "hlojit/runtime/routines/gemm/driver.h"

namespace hlojit {
namespace {

struct EmulatedAvx512 {
  static constexpr int kVectorBytes = 64;
  static constexpr int kRegisters = 32;
  static constexpr bool kHasBf16Dot = true;
  using Floats = gemm::Vector<float, 16>;
  using Words = gemm::Vector<uint32_t, 16>;

  static Floats Flush(Floats x) {
    const auto bits = gemm::BitCast<Words>(x);
    return gemm::BitCast<Floats>((bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits);
  }

  // As Intel's manual has it: the high halves first, with subnormals flushed on the way in and out.
  static Floats DotBf16(Floats sums, Words a, Words b) {
    const auto high = [](Words words) { return Flush(gemm::BitCast<Floats>(words & 0xFFFF0000)); };
    sums = Flush(Flush(sums) + high(a) * high(b));
    return Flush(sums + high(a << 16) * high(b << 16));
  }
};

}  // namespace

void RunEmulatedAvx512(void* const* buffers, int64_t begin, int64_t end,
                       const StageEnvironment* environment) {
  gemm::RunGemm<EmulatedAvx512>(buffers, begin, end, environment);
}

}  // namespace hlojit
