#include "hlojit/hlo/evaluator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"

namespace hlojit {
namespace {

using ::testing::HasSubstr;

constexpr absl::string_view kCallees = R"(
  add { a = s32[] parameter(0)  b = s32[] parameter(1)  r = add(a, b) }
  digits { a = s32[] parameter(0)  b = s32[] parameter(1)
           r = add(multiply(a, s32[] constant(10)), b) }
  called_add { a = s32[] parameter(0)  b = s32[] parameter(1)  r = call(a, b), to_apply=add }
  add_f16 { a = f16[] parameter(0)  b = f16[] parameter(1)  r = add(a, b) }
  add_f32 { a = f32[] parameter(0)  b = f32[] parameter(1)  r = add(a, b) }
  argmax { x = f32[] parameter(0)  i = s32[] parameter(1)
           y = f32[] parameter(2)  j = s32[] parameter(3)
           p = compare(x, y), direction=GE  r = tuple(select(p, x, y), select(p, i, j)) }
  less { a = s32[] parameter(0)  b = s32[] parameter(1)
         c = s32[] parameter(2)  d = s32[] parameter(3)  r = compare(a, b), direction=LT }
  twice { a = s32[] parameter(0)  r = add(a, a) }
  flip { a = s32[] parameter(0)  r = negate(a) }
  small { a = s32[] parameter(0)  r = compare(a, s32[] constant(100)), direction=LT }
)";

// The body may use `m`, a matrix, and `zero`.
absl::StatusOr<Literal> RunBody(absl::string_view body,
                                const ExternalOpHandler& handler = nullptr) {
  absl::StatusOr<Module> module = ParseModule(absl::StrCat(
      kCallees, "ENTRY main { m = s32[2,3] constant({{1,2,3},{4,5,6}})  zero = s32[] constant(0)\n",
      body, "}"));
  if (!module.ok()) return module.status();
  return Evaluate(*module->entry(), {}, handler);
}

struct Row {
  const char* op;     // The right side of an instruction, or several instructions.
  const char* shape;  // Of the result.
  const char* value;
};

void ExpectValues(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    SCOPED_TRACE(row.op);
    const absl::StatusOr<Literal> actual = RunBody(absl::StrCat("r = ", row.shape, " ", row.op));
    const absl::StatusOr<Literal> expected =
        RunBody(absl::StrCat("r = ", row.shape, " constant(", row.value, ")"));
    ASSERT_TRUE(actual.ok()) << actual.status();
    ASSERT_TRUE(expected.ok()) << expected.status();
    EXPECT_EQ(ToString(*actual), ToString(*expected));
  }
}

TEST(EvaluatorTest, IntegerEdgeCases) {
  ExpectValues({
      {"divide(s8[4] constant({7,-7,5,-128}), s8[4] constant({2,2,0,-1}))", "s8[4]",
       "{3,-3,-1,-128}"},
      {"divide(u8[] constant(5), u8[] constant(0))", "u8[]", "255"},
      {"remainder(s8[3] constant({-7,5,-128}), s8[3] constant({2,0,-1}))", "s8[3]", "{-1,5,0}"},
      {"abs(s8[2] constant({-128,-3}))", "s8[2]", "{-128,3}"},
      {"add(s4[] constant(7), s4[] constant(1))", "s4[]", "-8"},
      {"add(pred[] constant(true), pred[] constant(true))", "pred[]", "true"},
      {"count-leading-zeros(u16[2] constant({0,255}))", "u16[2]", "{16,8}"},
      {"popcnt(s8[] constant(-1))", "s8[]", "8"},
      {"shift-left(s64[3] constant({1,1,1}), s64[3] constant({62,64,-1}))", "s64[3]",
       "{4611686018427387904,0,0}"},
      {"shift-right-arithmetic(u8[2] constant({128,128}), u8[2] constant({1,200}))", "u8[2]",
       "{192,255}"},
      {"shift-right-logical(s8[2] constant({-1,-1}), s8[2] constant({1,8}))", "s8[2]", "{127,0}"},
      {"power(s32[5] constant({0,2,-1,-1,3}), s32[5] constant({0,-1,-3,-4,4}))", "s32[5]",
       "{1,0,-1,1,81}"},
      {"mulhi(s64[] constant(-1), s64[] constant(5))", "s64[]", "-1"},
      {"mulhi(u64[] constant(18446744073709551615), u64[] constant(5))", "u64[]", "4"},
      {"clamp(s32[] constant(5), m, s32[] constant(2))", "s32[2,3]", "{{2,2,2},{2,2,2}}"},
  });
}

TEST(EvaluatorTest, FloatEdgeCases) {
  ExpectValues({
      {"maximum(f32[3] constant({-0,0,1}), f32[3] constant({0,-0,nan}))", "f32[3]", "{0,0,nan}"},
      {"minimum(f32[3] constant({-0,0,nan}), f32[3] constant({0,-0,1}))", "f32[3]", "{-0,-0,nan}"},
      {"sign(f32[3] constant({-0,-3,nan}))", "f32[3]", "{-0,-1,nan}"},
      {"round-nearest-afz(f32[3] constant({2.5,-0.4,-0.5}))", "f32[3]", "{3,-0,-1}"},
      {"round-nearest-even(f32[3] constant({2.5,3.5,-0.5}))", "f32[3]", "{2,4,-0}"},
      {"multiply(f32[] constant(1.17549435e-38), f32[] constant(0.5))", "f32[]", "5.877472e-39"},
      {"add(bf16[] constant(256), bf16[] constant(1))", "bf16[]", "256"},
      {"add(bf16[] constant(256), f32[] constant(1))", "f32[]", "257"},
      {"logistic(f16[] constant(-12))", "f16[]", "6.14e-6"},
      {"compare(f32[2] constant({-0,nan}), f32[2] constant({0,nan})), direction=NE", "pred[2]",
       "{0,1}"},
      {"compare(f32[3] constant({-0,inf,-nan}), f32[3] constant({0,nan,-inf})), direction=LT, "
       "type=TOTALORDER",
       "pred[3]", "{1,1,1}"},
      {"reduce-precision(f32[3] constant({1.3125,128,256})), exponent_bits=4, mantissa_bits=2",
       "f32[3]", "{1.25,128,inf}"},
      {"reduce-precision(f32[5] constant({0.75,1.5,3,6,nan})), exponent_bits=8, mantissa_bits=0",
       "f32[5]", "{0.5,2,2,8,nan}"},
      {"reduce-precision(f32[] constant(-3e-5)), exponent_bits=5, mantissa_bits=10", "f32[]", "-0"},
  });
}

TEST(EvaluatorTest, Conversions) {
  ExpectValues({
      {"convert(f32[4] constant({-1.9,300,-inf,nan}))", "s8[4]", "{-1,127,-128,0}"},
      {"convert(f64[] constant(1e30))", "u64[]", "18446744073709551615"},
      {"convert(s8[] constant(-1))", "u16[]", "65535"},
      {"convert(s32[2] constant({256,0}))", "pred[2]", "{1,0}"},
      {"convert(s32[] constant(16842753))", "bf16[]", "16908288"},
      {"bitcast-convert(f32[] constant(1))", "u8[4]", "{0,0,128,63}"},
      {"stochastic-convert(f32[2] constant({1.5,-1.5}), u32[2] constant({2147483647,2147483648}))",
       "s32[2]", "{2,-1}"},
  });
}

TEST(EvaluatorTest, DataMovement) {
  ExpectValues({
      {"broadcast(m), dimensions={2,0}", "s32[3,1,2]", "{{{1,4}},{{2,5}},{{3,6}}}"},
      {"transpose(m), dimensions={1,0}", "s32[3,2]", "{{1,4},{2,5},{3,6}}"},
      {"reverse(m), dimensions={1}", "s32[2,3]", "{{3,2,1},{6,5,4}}"},
      {"slice(m), slice={[1:2],[0:3:2]}", "s32[1,2]", "{{4,6}}"},
      {"pad(m, zero), padding=-1_1x1_-1_1", "s32[2,5]", "{{0,4,0,5,0},{0,0,0,0,0}}"},
      {"concatenate(m, s32[2,1] constant({{7},{8}})), dimensions={1}", "s32[2,4]",
       "{{1,2,3,7},{4,5,6,8}}"},
      {"iota(), iota_dimension=0", "f32[2,2]", "{{0,0},{1,1}}"},
      {"dynamic-slice(m, s64[] constant(-4294967295), s64[] constant(4294967296)), "
       "dynamic_slice_sizes={1,2}",
       "s32[1,2]", "{{2,3}}"},
      {"dynamic-update-slice(m, s32[1,1] constant({{9}}), u32[] constant(4294967295), u32[] "
       "constant(0))",
       "s32[2,3]", "{{1,2,3},{9,5,6}}"},
      {"gather(m, s32[3] constant({2,-1,9})), offset_dims={0}, collapsed_slice_dims={1}, "
       "start_index_map={1}, index_vector_dim=1, slice_sizes={2,1}",
       "s32[2,3]", "{{3,1,3},{6,4,6}}"},
      {"gather(m, s32[2] constant({2,0})), offset_dims={}, collapsed_slice_dims={1}, "
       "start_index_map={1}, operand_batching_dims={0}, start_indices_batching_dims={0}, "
       "index_vector_dim=1, slice_sizes={1,1}",
       "s32[2]", "{3,4}"},
  });
}

TEST(EvaluatorTest, ReductionsAndSorts) {
  ExpectValues({
      {"reduce(m, s32[] constant(7)), dimensions={1,0}, to_apply=digits", "s32[]", "7123456"},
      {"reduce(m, zero), dimensions={0}, to_apply=called_add", "s32[3]", "{5,7,9}"},
      {"reduce(s32[0] constant({}), s32[] constant(7)), dimensions={0}, to_apply=add", "s32[]",
       "7"},
      {"reduce(f16[2] constant({1,1}), f16[] constant(2048)), dimensions={0}, to_apply=add_f16",
       "f16[]", "2048"},
      {"reduce(f32[2] constant({1,1}), f32[] constant(16777216)), dimensions={0}, to_apply=add_f32",
       "f32[]", "16777218"},
      {"reduce(f32[3] constant({1,5,5}), s32[3] constant({0,1,2}), f32[] constant(-inf), zero), "
       "dimensions={0}, to_apply=argmax",
       "(f32[], s32[])", "(5, 1)"},
      {"reduce-window(m, s32[] constant(9)), window={size=1x3 stride=2x1 pad=0_0x1_0 "
       "lhs_dilate=1x2}, to_apply=digits",
       "s32[1,4]", "{{91,912,92,923}}"},
      // The third window is partly outside, and so is dropped whole.
      {"scatter(s32[3] constant({1,2,3}), s32[3] constant({0,1,2}), s32[3,2] "
       "constant({{4,5},{6,7},{8,9}})), update_window_dims={1}, inserted_window_dims={}, "
       "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=digits",
       "s32[3]", "{14,256,37}"},
      {"sort(s32[2,3] constant({{1,0,2},{0,0,2}}), m), dimensions={0}, to_apply=less",
       "(s32[2,3], s32[2,3])", "({{0,0,2},{1,0,2}}, {{4,2,3},{1,5,6}})"},
      {"topk(f32[5] constant({1,nan,-0,1,0})), k=4", "(f32[4], s32[4])",
       "({nan,1,1,0}, {1,0,3,4})"},
  });
}

TEST(EvaluatorTest, Products) {
  ExpectValues({
      {"dot(m, m), lhs_contracting_dims={1}, rhs_contracting_dims={1}", "s32[2,2]",
       "{{14,32},{32,77}}"},
      {"dot(m, m), lhs_batch_dims={1}, rhs_batch_dims={1}, lhs_contracting_dims={0}, "
       "rhs_contracting_dims={0}",
       "s32[3]", "{17,29,45}"},
      {"dot(s8[1] constant({-100}), s8[1] constant({100})), lhs_contracting_dims={0}, "
       "rhs_contracting_dims={0}",
       "s32[]", "-10000"},
      {"dot(f16[3] constant({65504,65504,-65504}), f16[3] constant({1,1,1})), "
       "lhs_contracting_dims={0}, rhs_contracting_dims={0}",
       "f16[]", "65504"},
      {"convolution(s32[1,2,3] reshape(m), s32[2,1,2] constant({{{1,10}},{{100,1}}})), "
       "window={size=2 pad=1_0}, dim_labels=bf0_oi0->bf0, feature_group_count=2",
       "s32[1,2,3]", "{{{10,21,32},{4,405,506}}}"},
      {"convolution(s32[2,1,3] reshape(m), s32[2,1,2] constant({{{1,10}},{{100,1}}})), "
       "window={size=2 rhs_dilate=2 rhs_reversal=1}, dim_labels=bf0_oi0->bf0, batch_group_count=2",
       "s32[1,2,1]", "{{{13},{604}}}"},
  });
}

TEST(EvaluatorTest, ControlFlow) {
  ExpectValues({
      {"while(s32[] constant(3)), condition=small, body=twice", "s32[]", "192"},
      {"conditional(pred[] constant(true), s32[] constant(3), zero), true_computation=twice, "
       "false_computation=flip",
       "s32[]", "6"},
      {"conditional(s32[] constant(-1), zero, s32[] constant(3)), branch_computations={twice, "
       "flip}",
       "s32[]", "-3"},
  });
}

TEST(EvaluatorTest, AnUpdateLeavesOtherReadersTheOldArray) {
  const absl::StatusOr<Literal> result = RunBody(R"(
    n = negate(m)
    u = dynamic-update-slice(n, s32[1,1] constant({{9}}), zero, zero)
    r = subtract(u, n))");
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_EQ(result->Number(0), 10);
}

TEST(EvaluatorTest, SaysWhatItCannotRun) {
  const std::string call = R"(r = s32[] custom-call(zero), custom_call_target="f")";
  EXPECT_THAT(RunBody(call).status().message(), HasSubstr("no handler"));
  EXPECT_THAT(RunBody(call, [](auto&, auto) { return Literal(); }).status().message(),
              HasSubstr("gave () instead of s32[]"));
  EXPECT_TRUE(RunBody(call, [](auto&, auto operands) { return operands[0]; }).ok());
  EXPECT_TRUE(absl::IsUnimplemented(RunBody("r = copy(m)").status()));
  EXPECT_THAT(RunBody("r = f32[40] constant({...})").status().message(),
              HasSubstr("print_large_constants"));

  const absl::StatusOr<Module> module = ParseModule("main { x = f32[2] parameter(0) }");
  EXPECT_THAT(Evaluate(*module->entry(), {Literal()}).status().message(),
              HasSubstr("must be f32[2], but is ()"));
}

}  // namespace
}  // namespace hlojit
