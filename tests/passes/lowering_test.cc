#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlojit/tests/passes/lowering_harness.h"

namespace hlojit {
namespace {

using ::testing::HasSubstr;

constexpr char kFunctions[] = R"(
add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = add(a, b) }
product { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = multiply(a, b) }
ge { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = compare(a, b), direction=GE }
)";

struct Case {
  const char* name;
  const char* body;      // Of the entry.
  const char* expected;  // A literal of the result's shape, or part of an error.
};

std::string ModuleOf(const Case& c) { return absl::StrCat(kFunctions, "ENTRY e {\n", c.body, "}"); }

void ExpectValues(const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name);
    const absl::StatusOr<Literal> result = LowerAndEvaluate(ModuleOf(c));
    EXPECT_TRUE(result.ok()) << result.status();
    if (!result.ok()) continue;
    const absl::StatusOr<Module> expected = ParseModule(
        absl::StrCat("e { r = ", result->shape().ToString(), " constant(", c.expected, ") }"));
    ASSERT_TRUE(expected.ok()) << expected.status();
    EXPECT_EQ(ToString(*result), ToString(*expected->entry()->root()->literal()));
  }
}

TEST(LoweringTest, Structure) {
  ExpectValues({
      {"bitcasts read the layouts as written",
       R"(x = f32[2,3]{1,0} constant({{1,2,3},{4,5,6}})
          y = f32[3,2]{0,1} bitcast(x)
          z = f32[6]{0} bitcast(y)
          c = f32[3,2]{1,0} copy(y)
          w = f32[6]{0} bitcast(c)
          r = tuple(y, z, w))",
       "({{1,4},{2,5},{3,6}}, {1,2,3,4,5,6}, {1,4,2,5,3,6})"},
      {"parts of a byte, lowest first",
       R"(x = u16[1] constant({61713})
          n = s4[1,4] bitcast-convert(x)
          q = u2[1,4,2] bitcast-convert(n)
          b = u8[2] bitcast(q)
          r = tuple(n, b))",
       "({{1,1,1,-1}}, {17,241})"},
      {"async pairs and tokens",
       R"(x = f32[] constant(3)
          t = token[] after-all()
          d = f32[] add-dependency(x, t)
          s = ((f32[], f32[]), f32[], s32[]) async-start(d, x), calls=product
          y = f32[] async-done(s)
          c = (f32[], f32[], u32[]) copy-start(y)
          r = f32[] copy-done(c))",
       "9"},
      {"nested loop state with a token",
       R"(t = token[] after-all()
          x = f32[] constant(1)
          w = while(tuple(tuple(x), t)), condition={
            p = ((f32[]), token[]) parameter(0)
            q = get-tuple-element(p), index=0
            v = get-tuple-element(q), index=0
            r = compare(v, f32[] constant(5)), direction=LT
          }, body={
            p = ((f32[]), token[]) parameter(0)
            q = get-tuple-element(p), index=0
            v = get-tuple-element(q), index=0
            k = get-tuple-element(p), index=1
            r = tuple(tuple(add(v, v)), k)
          }
          r = get-tuple-element(w), index=0)",
       "(8)"},
      {"collectives on one device",
       R"(x = f32[2] constant({1,2})
          a = f32[2] all-reduce(x), to_apply=add
          s = (f32[2], f32[2]) all-gather-start(a), dimensions={0}
          g = f32[2] all-gather-done(s)
          sent = f32[2] collective-permute(g), source_target_pairs={{0,0}}
          lost = f32[2] collective-permute(g), source_target_pairs={}
          r = tuple(sent, lost, u32[] replica-id()))",
       "({1,2}, {0,0}, 0)"},
      {"scalar bounds and predicates",
       R"(x = f32[3] constant({1,5,9})
          c = clamp(f32[] constant(2), x, f32[] constant(6))
          r = select(pred[] constant(false), x, c))",
       "{2,5,6}"},
      {"TopK and Sharding",
       R"(x = f32[4] constant({1,7,3,7})
          s = f32[4] custom-call(x), custom_call_target="Sharding"
          r = (f32[3], s32[3]) custom-call(s), custom_call_target="TopK")",
       "({7,7,3}, {1,3,2})"},
      {"empty operands",
       R"(none = f32[0] constant({})
          x = f32[2] constant({1,2})
          s = f32[] constant(7)
          c = concatenate(none, x, negate(none)), dimensions={0}
          p = pad(none, s), padding=1_1
          t = reduce(none, s), dimensions={0}, to_apply=add
          d = dot(none, none), lhs_contracting_dims={0}, rhs_contracting_dims={0}
          r = tuple(c, p, t, d))",
       "({1,2}, {7,7}, 7, 0)"},
      {"index vectors without components",
       R"(x = f32[3] constant({1,2,3})
          i = s32[2,0] constant({{},{}})
          g = f32[2,2] gather(x, i), offset_dims={1}, collapsed_slice_dims={}, start_index_map={},
              index_vector_dim=1, slice_sizes={2}
          s = f32[3] scatter(x, i, g), update_window_dims={1}, inserted_window_dims={},
              scatter_dims_to_operand_dims={}, index_vector_dim=1, to_apply=add
          r = tuple(g, s))",
       "({{1,2},{1,2}}, {3,6,3})"},
  });
}

TEST(LoweringTest, Composites) {
  ExpectValues({
      {"batch-norm-training",
       R"(x = f32[2,2] constant({{1,10},{5,18}})
          r = batch-norm-training(x, f32[2] constant({2,3}), f32[2] constant({0,1})),
              epsilon=0, feature_index=1)",
       "({{-2,-2},{2,4}}, {3,14}, {4,16})"},
      {"batch-norm-grad",
       R"(x = f32[4,1] constant({{-2},{-2},{2},{2}})
          g = f32[4,1] constant({{4},{0},{0},{0}})
          r = batch-norm-grad(x, f32[1] constant({6}), f32[1] constant({0}), f32[1] constant({4}),
                              g), epsilon=0, feature_index=1)",
       "({{6},{-6},{0},{0}}, {-4}, {4})"},
      {"cholesky, and of a matrix that is not definite",
       R"(x = f16[2,2,2] constant({{{4,99},{2,10}}, {{1,0},{2,1}}})
          r = cholesky(x), lower=true)",
       "{{{2,0},{1,3}}, {{nan,0},{nan,nan}}}"},
      {"triangular-solve from the right, with the adjoint",
       R"(a = c64[2,2] constant({{(1,0),(0,1)}, {(9,9),(2,0)}})
          b = c64[1,2] constant({{(4,2),(2,6)}})
          r = triangular-solve(a, b), transpose_a=ADJOINT)",
       "{{(1,3),(1,3)}}"},
      {"scan, backwards along the second dimension",
       R"(x = f32[1,3] constant({{1,2,3}})
          r = scan(x, f32[1] constant({10})), dimensions={1}, num_carries=1, is_reverse=true,
              to_apply={ v = f32[1] parameter(0) c = f32[1] parameter(1) r = tuple(c, add(c, v)) })",
       "({{15,13,10}}, {16})"},
      {"map", "x = f32[2] constant({3,4}) r = map(x, x), to_apply=product", "{9,16}"},
      {"select-and-scatter over tiles, where ties go to the first",
       R"(x = f32[7] constant({-5,2,2,9,1,3,8})
          r = select-and-scatter(x, f32[3] constant({10,20,30}), f32[] constant(1)),
              window={size=2 stride=2 pad=1_-1}, select=ge, scatter=add)",
       "{11,21,1,31,1,1,1}"},
      {"select-and-scatter with gaps",
       R"(x = f32[5] constant({1,2,9,4,3})
          r = select-and-scatter(x, f32[2] constant({10,20}), f32[] constant(0)),
              window={size=2 stride=3}, select=ge, scatter=add)",
       "{0,10,0,20,0}"},
      {"select-and-scatter with overlap, and a window of only padding",
       R"(x = f32[3] constant({1,5,2})
          r = select-and-scatter(x, f32[4] constant({1,10,100,1000}), f32[] constant(0)),
              window={size=2 pad=2_0}, select=ge, scatter=add)",
       "{10,1100,0}"},
  });
}

TEST(LoweringTest, ComplexStructure) {
  ExpectValues({
      {"dot, also with a real operand",
       R"(z = c64[2] constant({(1,2),(3,4)})
          x = f32[2] constant({1,10})
          a = c64[] dot(z, z), lhs_contracting_dims={0}, rhs_contracting_dims={0}
          b = c64[] dot(x, z), lhs_contracting_dims={0}, rhs_contracting_dims={0}
          r = tuple(a, b))",
       "((-10,28), (31,42))"},
      {"a reducer",
       R"(z = c64[2] constant({(1,2),(3,4)})
          r = reduce(z, c64[] constant((0,1))), dimensions={0}, to_apply={
            a = c64[] parameter(0) b = c64[] parameter(1) r = multiply(a, b) })",
       "(-10,-5)"},
      {"a comparator",
       R"(z = c128[3] constant({(1,9),(2,3),(0,5)})
          i = s32[3] iota(), iota_dimension=0
          r = sort(i, z), dimensions={0}, to_apply={
            i = s32[] parameter(0) j = s32[] parameter(1)
            a = c128[] parameter(2) b = c128[] parameter(3)
            r = compare(imag(a), imag(b)), direction=LT })",
       "({1,2,0}, {(2,3),(0,5),(1,9)})"},
      {"a loop",
       R"(r = while(c64[] constant((1,2))), condition={
            z = c64[] parameter(0) r = compare(abs(z), f32[] constant(25)), direction=LT
          }, body={ z = c64[] parameter(0) r = multiply(z, z) })",
       "(-7,-24)"},
      {"conversions and bits",
       R"(z = c64[2] constant({(0,2),(-3.5,0)})
          parts = f32[2,2] bitcast-convert(z)
          r = tuple(pred[2] convert(z), s32[2] convert(z), parts, c64[2] bitcast-convert(parts)))",
       "({1,1}, {0,-3}, {{0,2},{-3.5,0}}, {(0,2),(-3.5,0)})"},
  });
}

// x is {1, 4, 2}, with room for two more, which hold NaN.
TEST(LoweringTest, DynamicSizes) {
  const std::string prefix = R"(
      all = f32[5] constant({1,4,2,nan,nan})
      n = s32[] constant(3)
      zero = f32[] constant(0)
      x = f32[<=5] set-dimension-size(all, n), dimensions={0}
  )";
  const auto on_x = [&](const char* name, const char* body, const char* expected) {
    ExpectValues({{name, (prefix + body).c_str(), expected}});
  };
  on_x("the initial value counts once",
       "r = reduce(negate(x), f32[] constant(2)), dimensions={0}, to_apply=product", "-16");
  on_x("dot", "r = dot(x, all), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "21");
  on_x("concatenate and reverse",
       R"(v = reverse(x), dimensions={0}
          c = concatenate(v, x), dimensions={0}
          s = f32[6] slice(c), slice={[0:6]}
          m = get-dimension-size(c), dimensions={0}
          r = tuple(s, m))",
       "({2,4,1,1,4,2}, 6)");
  on_x("sort and pad",
       R"(s = sort(x), dimensions={0}, to_apply=ge
          p = pad(s, zero), padding=0_1
          r = f32[4] slice(p), slice={[0:4]})",
       "{4,2,1,0}");
  on_x("reshape",
       R"(b = f32[2,<=5] broadcast(x), dimensions={1}
          f = f32[<=10] reshape(b)
          d = f32[<=5,2] dynamic-reshape(f, n, s32[] constant(2))
          r = reduce(d, zero), dimensions={0}, to_apply=add)",
       "{7,7}");
  on_x("reduce-window",
       R"(w = reduce-window(x, f32[] constant(1)), window={size=2 pad=0_1}, to_apply=product
          r = reduce(w, zero), dimensions={0}, to_apply=add)",
       "14");
  on_x("slice and dynamic-update-slice",
       R"(s = f32[<=4] slice(x), slice={[1:5]}
          r = dynamic-update-slice(f32[5] constant({9,9,9,9,9}), s, s32[] constant(1)))",
       "{9,4,2,9,9}");
  on_x("gather and scatter",
       R"(i = s32[<=5] convert(x)
          g = gather(f32[5] constant({10,11,12,13,14}), i), offset_dims={}, start_index_map={0},
              collapsed_slice_dims={0}, index_vector_dim=1, slice_sizes={1}
          s = scatter(f32[5] constant({0,0,0,0,0}), i, g), update_window_dims={}, to_apply=add,
              inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1
          m = get-dimension-size(g), dimensions={0}
          r = tuple(s, m))",
       "({0,11,12,0,14}, 3)");
  on_x("convolution",
       R"(v = f32[1,<=5,1] reshape(x)
          c = convolution(v, f32[2,1,1] constant({{{1}},{{10}}})), window={size=2 pad=0_1},
              dim_labels=b0f_0io->b0f
          r = reduce(c, zero), dimensions={0,1,2}, to_apply=add)",
       "67");
  on_x("a branch",
       R"(c = f32[<=5] conditional(s32[] constant(0), x), branch_computations={
            { v = f32[<=5] parameter(0) r = negate(v) }}
          r = reduce(c, zero), dimensions={0}, to_apply=add)",
       "-7");
  on_x("a loop that shortens it",
       R"(w = f32[<=5] while(x), condition={
            v = f32[<=5] parameter(0)
            n = get-dimension-size(v), dimensions={0}
            r = compare(n, s32[] constant(2)), direction=GT
          }, body={
            v = f32[<=5] parameter(0)
            n = get-dimension-size(v), dimensions={0}
            r = set-dimension-size(v, subtract(n, s32[] constant(1))), dimensions={0}
          }
          r = reduce(w, zero), dimensions={0}, to_apply=add)",
       "5");
}

// Each op runs twice: with scalar code, which the evaluator takes as it is, and with the same
// function behind a barrier, which needs a loop. The step function shows the order of its calls.
TEST(LoweringTest, LoopsAgreeWithScalarCode) {
  const std::string functions = R"(
    step { a = s32[] parameter(0) b = s32[] parameter(1)
           r = add(multiply(a, s32[] constant(31)), HIDE(b)) }
    less { a = s32[] parameter(0) b = s32[] parameter(1) m = s32[] constant(3)
           r = compare(and(a, m), and(HIDE(b), m)), direction=LT }
    ENTRY e {
      x = s32[3,7] constant({{5,2,8,1,9,4,7}, {3,6,0,11,15,12,10}, {20,13,17,14,19,16,18}})
      one = s32[] constant(1)
  )";
  for (const char* op : {
           "r = map(x, x), to_apply=step",
           "r = reduce(x, one), dimensions={0}, to_apply=step",
           "r = reduce(s32[0,2] constant({}), one), dimensions={0}, to_apply=step",
           "r = reduce-window(x, one), to_apply=step,"
           "    window={size=2x3 stride=1x2 pad=1_-1x-1_2 lhs_dilate=2x1 rhs_dilate=1x2}",
           "i = s32[4,2] constant({{0,1}, {2,6}, {0,2}, {-1,0}})"
           "u = s32[2,4] slice(x), slice={[0:2], [0:4]}"
           "r = scatter(x, i, u), update_window_dims={0}, inserted_window_dims={0},"
           "    scatter_dims_to_operand_dims={0,1}, index_vector_dim=1, to_apply=step",
           "r = sort(x), dimensions={0}, to_apply=less",
           "r = sort(x), dimensions={1}, to_apply=less",
           "r = sort(s32[21] reshape(x)), dimensions={0}, to_apply=less",
       }) {
    SCOPED_TRACE(op);
    const std::string text = absl::StrCat(functions, op, "}");
    const auto direct = LowerAndEvaluate(absl::StrReplaceAll(text, {{"HIDE", "copy"}}));
    const auto looped = LowerAndEvaluate(absl::StrReplaceAll(text, {{"HIDE", "opt-barrier"}}));
    ASSERT_TRUE(direct.ok()) << direct.status();
    ASSERT_TRUE(looped.ok()) << looped.status();
    EXPECT_EQ(ToString(*looped), ToString(*direct));
  }
}

TEST(LoweringTest, BranchesInElementFunctions) {
  const std::string branches = R"(branch_computations={
      { v = s32[] parameter(0) r = negate(v) }, { v = s32[] parameter(0) r = add(v, v) },
      { ROOT v = s32[] parameter(0) }})";
  const std::string map =
      absl::StrCat("r = map(s32[5] constant({0, 1, 2, 3, -1})), to_apply={ i = s32[] parameter(0)",
                   " r = conditional(i, s32[] constant(5), s32[] constant(6), s32[] constant(7)), ",
                   branches, "}");
  ExpectValues(
      {{"an index that names no branch takes the last", map.c_str(), "{-5, 12, 7, 7, 7}"}});
}

TEST(LoweringTest, BitcastsOfPred) {
  ExpectValues({
      {"to a byte", "r = s8[2] bitcast-convert(pred[2] constant({true, false}))", "{1, 0}"},
      {"to a word", "r = u16[] bitcast-convert(pred[2] constant({false, true}))", "256"},
      {"from a word", "r = pred[2] bitcast-convert(u16[] constant(512))", "{false, true}"},
      {"bitcast", "r = u8[1,2] bitcast(pred[2] constant({true, false}))", "{{1, 0}}"},
  });
}

TEST(LoweringTest, ReducersThatReturnATupleOfOne) {
  const std::string sum =
      "to_apply={ a = f32[] parameter(0) b = f32[] parameter(1) c = tuple(add(a, b)) }";
  const std::string operands = "(f32[3] constant({1,2,4}), f32[] constant(0)), ";
  ExpectValues(
      {{"reduce", ("r = f32[] reduce" + operands + "dimensions={0}, " + sum).c_str(), "7"}});
  ExpectValues({{"reduce-window",
                 ("r = (f32[2]) reduce-window" + operands + "window={size=2}, " + sum).c_str(),
                 "({3, 6})"}});
}

TEST(LoweringTest, GetRngSeedIsTheRunsSeed) {
  const char* text = R"(e { r = u64[] custom-call(), custom_call_target="GetRngSeed" })";
  EXPECT_EQ(LowerAndEvaluate(text, {}, 42).value().Bits(0), 42);
}

TEST(LoweringTest, RefusalsNameTheLineAndTheCause) {
  const Case cases[] = {
      {"elided", "r = f32[20] constant({...})", "print_large_constants"},
      {"several devices",
       "r = f32[] all-reduce(f32[] constant(1)), replica_groups={{0,1}}, to_apply=add",
       "give --devices N"},
      {"TopK", R"(r = f32[1] custom-call(f32[1] constant({1})), custom_call_target="TopK")",
       "TopK takes one array"},
      {"tiles", "r = f32[4] bitcast(f32[2,2]{1,0:T(2,1)} constant({{1,2},{3,4}}))", "tiled"},
  };
  for (const Case& c : cases) {
    const std::string message(LowerAndEvaluate(ModuleOf(c)).status().message());
    EXPECT_THAT(message, HasSubstr("m.hlo:6:")) << c.name;
    EXPECT_THAT(message, HasSubstr(c.expected)) << c.name;
  }
}

std::string CallChain(int depth, const char* body) {
  std::string text = "f0 { x = s32[] parameter(0) r = add(x, s32[] constant(1)) }\n";
  for (int i = 1; i <= depth; ++i) {
    absl::StrAppend(&text, "f", i, " { x = s32[] parameter(0) ",
                    absl::StrReplaceAll(body, {{"NEXT", absl::StrCat("f", i - 1)}}), " }\n");
  }
  return text;
}

TEST(LoweringTest, InlinesDeepChains) {
  const Literal zero = Literal::Scalar(ElementType::kS32, 0);
  const auto deep = LowerAndEvaluate(
      CallChain(5000, "y = call(x), to_apply=NEXT r = add(y, s32[] constant(1))"), {zero});
  ASSERT_TRUE(deep.ok()) << deep.status();
  EXPECT_EQ(deep->Number(0), 5001);
}

}  // namespace
}  // namespace hlojit
