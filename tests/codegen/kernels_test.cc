// Each kind of loop nest against the evaluator, at lengths on both sides of the vector widths.
#include "absl/strings/str_replace.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

struct Kernel {
  const char* name;
  const char* body;  // `#` is the length under test, and `@` is two more.
};

constexpr Kernel kKernels[] = {
    {"RowStatistics", R"(x = f32[37,#] parameter(0)  low = f32[] constant(-inf)
      m = reduce(x, low), dimensions={1}, to_apply=max
      ms = f32[37,#] broadcast(m), dimensions={0}  y = subtract(x, ms))"},
    {"ColumnSumAppliesItsInitialValueOnce", R"(x = f32[700,#] parameter(0)  ten = f32[] constant(10)
      y = reduce(x, ten), dimensions={0}, to_apply=add)"},
    {"WholeSumAppliesItsInitialValueOnce", R"(x = f32[701,#] parameter(0)  ten = f32[] constant(10)
      y = reduce(x, ten), dimensions={0,1}, to_apply=add)"},
    {"Argmax",
     R"(x = s32[5,#] parameter(0)  i = s32[5,#] iota(), iota_dimension=1  none = s32[] constant(-1)
      y = reduce(x, i, none, none), dimensions={1}, to_apply={
        a = s32[] parameter(0)  ai = s32[] parameter(1)  b = s32[] parameter(2)  bi = s32[] parameter(3)
        more = compare(a, b), direction=GT  same = compare(a, b), direction=EQ
        first = compare(ai, bi), direction=LT  keep = or(more, and(same, first))
        z = tuple(select(keep, a, b), select(keep, ai, bi)) })"},
    {"AnyDownColumnsAndAllAlongRows", R"(x = s32[70,#] parameter(0)
      eight = s32[70,#] broadcast(s32[] constant(8))  large = compare(x, eight), direction=GT
      any = reduce(large, pred[] constant(false)), dimensions={0},
          to_apply={ a = pred[] parameter(0)  b = pred[] parameter(1)  c = or(a, b) }
      all = reduce(not(large), pred[] constant(true)), dimensions={1},
          to_apply={ a = pred[] parameter(0)  b = pred[] parameter(1)  c = and(a, b) }
      y = tuple(any, all))"},
    {"Transpose", R"(x = bf16[3,#,41] parameter(0)  y = transpose(x), dimensions={0,2,1})"},
    {"Interleave",
     R"(x = f32[#,1] parameter(0)  y = concatenate(x, negate(x), abs(x)), dimensions={1})"},
    {"StackOfSharedWork", R"(x = s32[5,1,#] parameter(0)  q = divide(not(x), x)
      y = concatenate(add(q, x), negate(q), q), dimensions={1})"},
    {"StackAlongTheFirstDimension", R"(x = s32[1,70,#] parameter(0)  q = divide(not(x), x)
      s = concatenate(add(q, x), negate(q)), dimensions={0}  y = popcnt(s))"},
    {"Pieces", R"(x = u8[9,#] parameter(0)  y = concatenate(x, not(x), x), dimensions={1})"},
    {"PadAndReverse", R"(x = s8[4,#] parameter(0)  v = s8[] constant(-7)
      r = reverse(x), dimensions={1}  y = pad(r, v), padding=1_-1x3_2)"},
    {"InteriorPad",
     R"(x = f64[#] parameter(0)  v = f64[] constant(5)  y = pad(x, v), padding=-1_2_2)"},
    {"Pooling", R"(x = f32[6,@] parameter(0)  low = f32[] constant(-inf)
      y = reduce-window(x, low), window={size=3x3 stride=2x2 pad=1_1x1_1}, to_apply=max)"},
    {"RunningMaximumFromTheEnd", R"(x = f32[3,#] parameter(0)  low = f32[] constant(-inf)
      y = reduce-window(x, low), window={size=1x200 pad=0_0x0_199}, to_apply=max)"},
    {"RunningSumDownColumns", R"(x = f32[9,#] parameter(0)  one = f32[] constant(1)
      y = reduce-window(x, one), window={size=9x1 pad=8_0x0_0}, to_apply=add)"},
    {"TransposedConvolution", R"(x = s32[2,5,#,3] parameter(0)  k = s32[4,3,3,5] parameter(1)
      y = convolution(x, k), dim_labels=b01f_01io->b01f,
          window={size=4x3 pad=3_1x-1_4 lhs_dilate=3x2 rhs_reversal=1x0})"},
    {"PaddingIsNotMultipliedByAnInfiniteWeight", R"(x = f32[1,9,#] parameter(0)
      k = f32[1,1,3] parameter(1)  big = divide(abs(k), f32[1,1,3] broadcast(f32[] constant(0)))
      y = convolution(abs(x), big), dim_labels=fb0_oi0->fb0, window={size=3 pad=1_1})"},
    {"GatherClampsItsStarts", R"(x = f32[6,#] parameter(0)  i = s32[50] parameter(1)
      y = gather(x, i), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0},
          index_vector_dim=1, slice_sizes={1,#})"},
    {"ScatterDropsWhatIsOutside",
     R"(x = f32[6,#] parameter(0)  i = s32[300] parameter(1)  u = f32[300,#] parameter(2)
      y = scatter(x, i, u), update_window_dims={1}, inserted_window_dims={0},
          scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add)"},
    {"UpdateFromItsOwnTarget",
     R"(x = s32[9,#] parameter(0)  base = negate(x)  zero = s32[] constant(0)
      upper = s32[7,#] slice(base), slice={[0:7], [0:#]}
      y = s32[9,#] dynamic-update-slice(base, upper, s32[] constant(2), zero))"},
};

class KernelTest : public testing::TestWithParam<Kernel> {};

TEST_P(KernelTest, AgreesWithTheEvaluator) {
  for (int length : {1, 3, 8, 13, 32, 47, 131}) {
    SCOPED_TRACE(length);
    const std::string body = absl::StrReplaceAll(
        GetParam().body, {{"#", absl::StrCat(length)}, {"@", absl::StrCat(length + 2)}});
    for (int vector_bytes : {16, 32, 64}) {
      CompiledModule(absl::StrCat("ENTRY main {", body, "}"), vector_bytes)
          .ExpectEvaluatorsResults();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, KernelTest, testing::ValuesIn(kKernels),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace hlojit
