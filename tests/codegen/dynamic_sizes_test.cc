// Results of a dynamic size, from both back ends. The fuzzer holds the common ops to static twins;
// here are the values of those that it does not make.
#include <gmock/gmock.h>

#include "hlojit/hlo/printer.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// x is {1, 4, 2}, with room for two more, which hold NaN. `image` is x as one row of one feature.
constexpr char kPrefix[] = R"(
  max { a = f32[] parameter(0)  b = f32[] parameter(1)  c = maximum(a, b) }
  add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
  ge { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=GE }
  ENTRY e {
    n = s32[] parameter(0)
    one = subtract(n, s32[] constant(2))
    two = add(one, one)
    zero = f32[] constant(0)
    all = f32[5] constant({1,4,2,nan,nan})
    x = f32[<=5] set-dimension-size(all, n), dimensions={0}
    image = f32[1,<=5,1] reshape(x)
    kernel = f32[2,1,1] constant({{{1}},{{10}}})
)";

Module ModuleOf(absl::string_view body) {
  return ParseModule(absl::StrCat(kPrefix, body, "}"), "m.hlo").value();
}

std::string Shown(absl::Span<const Literal> arrays) {
  std::string text;
  for (const Literal& array : arrays) {
    absl::StrAppend(&text, text.empty() ? "" : "; ", array.shape().ToString(), " ",
                    ToString(array));
  }
  return text;
}

void ExpectResults(absl::string_view body, absl::string_view expected) {
  const Module module = ModuleOf(body);
  const std::vector<Literal> three = {Literal::Scalar(ElementType::kS32, 3)};
  EXPECT_EQ(Shown(Interpret(module, three, RoutineHandler(0)).value().Leaves()), expected) << body;
  EXPECT_EQ(Shown(Compile(module).value().Run(three).value()), expected) << body;
}

TEST(DynamicSizesTest, ResultsHaveTheirTrueSizes) {
  ExpectResults("r = negate(x)", "f32[3] {-1, -4, -2}");
  ExpectResults("b = f32[2,<=5] broadcast(x), dimensions={1}  r = tuple(n, tuple(b, kernel))",
                "s32[] 3; f32[2,3] {{1, 4, 2}, {1, 4, 2}}; f32[2,1,1] {{{1}}, {{10}}}");
  ExpectResults("r = set-dimension-size(all, subtract(n, n)), dimensions={0}", "f32[0] {}");
  ExpectResults("r = set-dimension-size(kernel, n), dimensions={0}", "f32[2,1,1] {{{1}}, {{10}}}");
}

TEST(DynamicSizesTest, BuffersHoldPackedResultsAndThenTheSizes) {
  const Executable f = Compile(ModuleOf("r = f32[2,<=5] broadcast(x), dimensions={1}")).value();
  ASSERT_TRUE(f.has_dynamic_results());
  const int32_t n = 2;
  std::vector<float> result(10, 9);
  std::vector<int32_t> sizes(2);
  ASSERT_EQ(f.Run({{&n, {}}}, {{result.data(), {2, 5}}, sizes}), absl::OkStatus());
  EXPECT_THAT(result, ElementsAre(1, 4, 1, 4, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(sizes, ElementsAre(2, 2));
}

TEST(DynamicSizesTest, ASizeThatIsSetToItsBoundIsStatic) {
  const Module module = ModuleOf("r = set-dimension-size(all, s32[] constant(5)), dimensions={0}");
  EXPECT_FALSE(Compile(module).value().has_dynamic_results());
}

TEST(DynamicSizesTest, ElementwiseOpsReadNoPadding) {
  ExpectResults("y = set-dimension-size(all, two), dimensions={0}  r = add(x, y)", "f32[2] {2, 8}");
  ExpectResults("y = set-dimension-size(all, one), dimensions={0}  r = add(y, x)",
                "f32[3] {2, 5, 3}");
}

TEST(DynamicSizesTest, Cholesky) {
  ExpectResults(R"(
    a = f32[3,3] constant({{4,2,nan},{2,10,nan},{nan,nan,nan}})
    rows = set-dimension-size(a, two), dimensions={0}
    both = set-dimension-size(rows, two), dimensions={1}
    r = cholesky(both), lower=true)",
                "f32[2,2] {{2, 0}, {1, 3}}");
}

TEST(DynamicSizesTest, TensorFlowsConversions) {
  ExpectResults(R"(r = f32[<=5] custom-call(all, two), custom_call_target="SliceToDynamic")",
                "f32[2] {1, 4}");
  ExpectResults(R"(p = (f32[5], s32[]) custom-call(x), custom_call_target="PadToStatic"
                   r = get-tuple-element(p), index=1)",
                "s32[] 3");
}

// With windows of 3 and a stride of 2, SAME puts one element before a size of 3 and none before 2.
TEST(DynamicSizesTest, SamePaddingFollowsTheTrueSize) {
  constexpr char kPool[] = R"(
    pooled = f32[<=3] custom-call(y, zero), custom_call_target="DynamicReduceWindowSamePadding",
        window={size=3 stride=2 pad=1_1}, to_apply=add)";
  ExpectResults(absl::StrCat("y = copy(x)", kPool), "f32[2] {5, 6}");
  ExpectResults(absl::StrCat("y = set-dimension-size(all, two), dimensions={0}", kPool),
                "f32[1] {5}");
  ExpectResults(absl::StrCat("y = copy(x)", kPool, R"(
    r = f32[<=5] custom-call(y, pooled, zero), window={size=3 stride=2 pad=1_1},
        custom_call_target="DynamicSelectAndScatterSamePadding", called_computations={ge, add})"),
                "f32[3] {0, 11, 0}");
}

TEST(DynamicSizesTest, TensorFlowsConvolutions) {
  ExpectResults(R"(
    r = f32[1,<=5,1] custom-call(image, kernel), custom_call_target="DynamicConvolutionForward",
        window={size=2 pad=0_1}, dim_labels=b0f_0io->b0f, padding_type=PADDING_SAME)",
                "f32[1,3,1] {{{41}, {24}, {2}}}");
  ExpectResults(R"(
    sizes = concatenate(s32[1] constant({1}), s32[1] reshape(n), s32[1] constant({1})), dimensions={0}
    mirrored = reverse(kernel), dimensions={0}
    r = f32[1,<=5,1] custom-call(sizes, image, mirrored), window={size=2 pad=1_0},
        custom_call_target="DynamicConvolutionInputGrad", dim_labels=b0f_0oi->b0f,
        padding_type=PADDING_SAME)",
                "f32[1,3,1] {{{1}, {14}, {42}}}");
  ExpectResults(R"(
    r = f32[2,1,1] custom-call(image, image), custom_call_target="DynamicConvolutionKernelGrad",
        window={size=5 pad=0_1}, dim_labels=f0b_i0o->0bf, padding_type=PADDING_SAME)",
                "f32[2,1,1] {{{21}}, {{12}}}");
}

TEST(DynamicSizesTest, ATransformOfADynamicLengthIsRefused) {
  EXPECT_THAT(Compile(ModuleOf("r = fft(x), fft_type=RFFT, fft_length={5}")).status().message(),
              AllOf(HasSubstr("m.hlo:14:"), HasSubstr("dynamic")));
}

}  // namespace
}  // namespace hlojit
