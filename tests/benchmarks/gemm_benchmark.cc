// Times the GEMM routine on one core, beside that core's peak rate of f32 multiply-adds.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>
#include <random>

#include "hlojit/runtime/plans/gemm_plan.h"
#include "hlojit/runtime/plans/matrix_product.h"
#include "hlojit/tests/runtime/gemm_harness.h"

namespace hlojit {
namespace {

#define SAME "size=3x3 pad=1_1x1_1"

constexpr ProductCase kCases[] = {
    {"square_f32", "f32[1024,1024]", "f32[1024,1024]", DOT("f32[1024,1024]", "1", "0")},
    {"square_bf16", "bf16[1024,1024]", "bf16[1024,1024]", DOT("f32[1024,1024]", "1", "0")},
    {"square_s8", "s8[1024,1024]", "s8[1024,1024]", DOT("s32[1024,1024]", "1", "0")},
    {"transposed_f64", "f64[700,500]", "f64[700,600]", DOT("f64[500,600]", "0", "0")},
    {"layer", "f32[256,512]", "f32[512,2048]", DOT("f32[256,2048]", "1", "0")},
    {"small_layer", "f32[512,128]", "f32[128,384]", DOT("f32[512,384]", "1", "0")},
    {"input_gradient", "f32[128,512]", "f32[512,512]", DOT("f32[128,512]", "1", "1")},
    {"weight_gradient", "f32[512,512]", "f32[512,128]", DOT("f32[512,128]", "0", "0")},
    {"scores", "f32[1024,2,64]", "f32[1024,2,64]",
     DOT("f32[2,1024,1024]", "2", "2") BATCH("1", "1")},
    {"values", "f32[2,1024,1024]", "f32[1024,2,64]",
     DOT("f32[2,1024,64]", "2", "0") BATCH("0", "1")},
    {"small_heads", "f32[8,64,4,32]", "f32[8,64,4,32]",
     DOT("f32[8,4,64,64]", "3", "3") BATCH("0,2", "0,2")},
    {"tiny_batched", "f32[4096,12,12]", "f32[4096,12,12]",
     DOT("f32[4096,12,12]", "2", "1") BATCH("0", "0")},
    {"four_rows", "f32[4,64]", "f32[64,256]", DOT("f32[4,256]", "1", "0")},
    {"vector_matrix", "f32[1,2048]", "f32[2048,2048]", DOT("f32[1,2048]", "1", "0")},
    {"matrix_vector", "f32[2048,2048]", "f32[2048]", DOT("f32[2048]", "1", "0")},
    {"vector_matrix_bf16", "bf16[1,2048]", "bf16[2048,512]", DOT("f32[1,512]", "1", "0")},
    {"conv_64", "f32[4,56,56,64]", "f32[3,3,64,64]", CONV("f32[4,56,56,64]", SAME, NHWC)},
    {"conv_128", "f32[2,28,28,128]", "f32[3,3,128,128]", CONV("f32[2,28,28,128]", SAME, NHWC)},
    {"conv_rgb", "f32[32,32,32,3]", "f32[3,3,3,32]", CONV("f32[32,32,32,32]", SAME, NHWC)},
    {"conv_channels_first", "f32[4,64,56,56]", "f32[64,64,3,3]",
     CONV("f32[4,56,56,64]", SAME, "bf01_oi01->b01f")},
    {"conv_input_gradient", "f32[32,16,16,64]", "f32[3,3,32,64]",
     CONV("f32[32,16,16,32]", SAME " rhs_reversal=1x1", "b01f_01oi->b01f")},
    {"conv_kernel_gradient", "f32[32,16,16,32]", "f32[32,16,16,64]",
     CONV("f32[3,3,32,64]", "size=16x16 pad=1_1x1_1", "f01b_i01o->01bf")},
    {"conv_rgb_kernel_gradient", "f32[32,32,32,3]", "f32[32,32,32,32]",
     CONV("f32[3,3,3,32]", "size=32x32 pad=1_1x1_1", "f01b_i01o->01bf")},
};

void ReportFlops(benchmark::State& state, double multiply_adds) {
  state.counters["flops"] = {2 * multiply_adds, benchmark::Counter::kIsIterationInvariantRate};
}

// Twelve independent chains keep the multipliers of any core full.
constexpr int kChains = 12;
constexpr int kChainLength = 100'000;
#define CHAINS(instruction) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr"

void Peak(benchmark::State& state) {
  const VectorUnit unit = HostUnits().back();
  const int lanes = unit == VectorUnit::kBaseline ? 4 : unit == VectorUnit::kAvx2 ? 8 : 16;
#ifdef __x86_64__
  if (unit == VectorUnit::kBaseline) return state.SkipWithError("this processor has no FMA");
#define SUMS \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11"
  for ([[maybe_unused]] auto iteration : state) {
    asm volatile(CHAINS("vxorps %%xmm\\i, %%xmm\\i, %%xmm\\i") : : : SUMS);
    for (int i = 0; i < kChainLength; ++i) {
      if (unit == VectorUnit::kAvx2) {
        asm volatile(CHAINS("vfmadd231ps %%ymm\\i, %%ymm\\i, %%ymm\\i") : : : SUMS);
      } else {
        asm volatile(CHAINS("vfmadd231ps %%zmm\\i, %%zmm\\i, %%zmm\\i") : : : SUMS);
      }
    }
    asm volatile("vzeroupper");
  }
#else
  state.SkipWithError("the peak is measured on x86-64 only");
#endif
  ReportFlops(state, static_cast<double>(kChains) * kChainLength * lanes);
}

Literal Random(const Shape& shape) {
  Literal literal(shape);
  std::minstd_rand random;
  constexpr int64_t kDistinct = 1009;  // Rounding is slow, so the values repeat.
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    if (i < kDistinct) literal.SetNumber(i, random() % 999 / 77.0);
    literal.SetBits(i, literal.Bits(i % kDistinct));
  }
  return literal;
}

void TimeProduct(benchmark::State& state, const ProductCase& product_case) {
  const Module module = ParseProduct(product_case);
  const Instruction& product = *module.entry()->root();
  const RoutinePlan plan = PlanGemm(product, HostUnits().back());
  LoadedPlan loaded(plan, Random(product.operand(0)->shape()), Random(product.operand(1)->shape()),
                    product.shape());
  for ([[maybe_unused]] auto iteration : state) {
    for (size_t i = 0; i < plan.calls.size(); ++i) loaded.Run(i, 0, plan.calls[i].split.rows);
  }
  ReportFlops(
      state, static_cast<double>(product.shape().element_count()) * AsMatrixProduct(product).depth);
}

}  // namespace
}  // namespace hlojit

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::RegisterBenchmark("peak", hlojit::Peak)->Unit(benchmark::kMicrosecond);
  for (const hlojit::ProductCase& product : hlojit::kCases) {
    benchmark::RegisterBenchmark(product.name, hlojit::TimeProduct, product)
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
}
