#include "hlojit/passes/simplify/simplify.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlojit/passes/testing.h"

namespace hlojit {
namespace {

struct Case {
  absl::string_view before;
  absl::string_view after = before;  // Left out where a rewrite would be wrong or no gain.
};

// An entry with these parameters, whose root is the last of `lines`.
std::string Entry(absl::string_view lines) {
  const bool uses_reducer = lines.find("=sum") != absl::string_view::npos;
  return absl::StrCat(
      uses_reducer ? "sum { a = f32[] parameter(0) b = f32[] parameter(1) r = add(a, b) }" : "",
      R"(ENTRY e {
    x = f32[] parameter(0)
    y = f32[] parameter(1)
    i = s32[] parameter(2)
    p = pred[] parameter(3)
    h = bf16[] parameter(4)
    v = f32[6] parameter(5)
    m = f32[4,6] parameter(6)
    t = f32[2,3,4] parameter(7)
  )",
      lines, "}");
}

// A side of a case is a parameter's name, the root's expression, or whole lines.
void ExpectCases(PassFunction pass, std::initializer_list<Case> cases, uint32_t flags = 0) {
  const auto module = [](absl::string_view text) {
    if (text.size() == 1) {
      return absl::StrReplaceAll(
          Entry(""), {{absl::StrCat(" ", text, " ="), absl::StrCat(" ROOT ", text, " =")}});
    }
    return Entry(absl::StrCat(text.find(" = ") == absl::string_view::npos ? "r = " : "", text));
  };
  for (const Case& c : cases) ExpectRewrite(pass, module(c.before), module(c.after), flags);
}

TEST(SimplifyTest, FlattensConcatenationsThatNothingElseReads) {
  ExpectCases(Simplify,
              {{"n = negate(m) a = concatenate(m, n), dimensions={0} b = concatenate(n, a), "
                "dimensions={0} r = concatenate(b, m), dimensions={0}",
                "n = negate(m) r = concatenate(n, m, n, m), dimensions={0}"},
               {"a = concatenate(v, v), dimensions={0} r = concatenate(a, a), dimensions={0}"},
               {"a = concatenate(m, m), dimensions={0} c = f32[8,1] iota(), iota_dimension=0 r = "
                "concatenate(a, c), dimensions={1}"}});
}

TEST(SimplifyTest, Algebra) {
  ExpectCases(Simplify,
              {
                  {"add(f32[] constant(-0), x)", "x"},
                  {"add(x, f32[] constant(0))"},
                  {"subtract(x, f32[] constant(0))", "x"},
                  {"subtract(f32[] constant(0), x)"},
                  {"subtract(x, x)"},
                  {"multiply(v, f32[6] broadcast(f32[] constant(1)))", "v"},
                  {"multiply(x, f32[] constant(0))"},
                  {"multiply(i, s32[] constant(0))", "s32[] constant(0)"},
                  {"divide(x, f32[] constant(-8))", "multiply(x, f32[] constant(-0.125))"},
                  {"divide(x, f32[] constant(3))"},
                  {"divide(x, f32[] constant(1.70141183e38))"},
                  {"divide(i, s32[] constant(2))"},
                  {"maximum(x, f32[] constant(-inf))", "x"},
                  {"maximum(x, f32[] constant(inf))"},
                  {"minimum(i, s32[] constant(2147483647))", "i"},
                  {"and(i, s32[] constant(-1))", "i"},
                  {"or(p, pred[] constant(true))", "pred[] constant(true)"},
                  {"xor(i, i)", "s32[] constant(0)"},
                  {"power(x, f32[] constant(2))", "multiply(x, x)"},
                  {"negate(negate(x))", "x"},
                  {"select(pred[] constant(false), x, y)", "y"},
                  {"select(not(p), x, y)", "select(p, y, x)"},
                  {"select(p, pred[] constant(true), pred[] constant(false))", "p"},
                  {"f32[] reduce-precision(x), exponent_bits=8, mantissa_bits=23", "x"},
                  {"f32[] reduce-precision(x), exponent_bits=7, mantissa_bits=23"},
                  {"u = tuple(x, y) r = get-tuple-element(u), index=1", "y"},
              });
}

TEST(SimplifyTest, Conversions) {
  ExpectCases(Simplify,
              {
                  {"bf16[] convert(f32[] convert(h))", "h"},
                  {"f16[] convert(f64[] convert(x))", "f16[] convert(x)"},
                  {"f32[] convert(bf16[] convert(x))"},
                  {"bf16[] convert(f32[] convert(i))"},
                  {"s32[] convert(f64[] convert(i))", "i"},
                  {"s8[] convert(f64[] convert(i))"},
                  {"s64[] convert(u32[] convert(i))"},
                  {"bf16[] convert(f16[] convert(bf16[] convert(f16[] convert(x))))"},
                  {"f32[] convert(bf16[] convert(maximum(f32[] convert(h), f32[] constant(0.5))))",
                   "maximum(f32[] convert(h), f32[] constant(0.5))"},
                  {"f32[] convert(bf16[] convert(maximum(f32[] convert(h), f32[] constant(0.1))))"},
                  {"f32[] bitcast-convert(u8[4] bitcast-convert(x))", "x"},
                  {"a = bf16[6] broadcast(h) r = f32[] dot(f32[6] convert(bf16[6] convert(v)), "
                   "f32[6] convert(a)), lhs_contracting_dims={0}, rhs_contracting_dims={0}",
                   "f32[] dot(bf16[6] convert(v), f32[6] broadcast(f32[] convert(h))), "
                   "lhs_contracting_dims={0}, rhs_contracting_dims={0}"},
              });
}

TEST(SimplifyTest, Views) {
  ExpectCases(
      Simplify,
      {
          // As JAX spells v[None, :] in an expression with m.
          {"a = f32[1,6] broadcast(f32[1,6] reshape(v)), dimensions={0,1} "
           "r = f32[4,6] broadcast(f32[6] reshape(a)), dimensions={1}",
           "f32[4,6] broadcast(v), dimensions={1}"},
          {"a = divide(f32[6,1] reshape(v), f32[6,1] broadcast(x)) "
           "r = f32[6,4] broadcast(f32[6] reshape(sqrt(a))), dimensions={0}",
           "f32[6,4] broadcast(sqrt(divide(v, f32[6] broadcast(x)))), dimensions={0}"},
          {"a = f32[6,6] broadcast(v), dimensions={0} b = f32[6,6] broadcast(v), dimensions={1} "
           "r = add(a, b)"},
          {"a = f32[4,6,5] broadcast(m), dimensions={0,1} r = f32[3,8,5] reshape(a)",
           "f32[3,8,5] broadcast(f32[3,8] reshape(m)), dimensions={0,1}"},
          {"a = f32[4,6] broadcast(v), dimensions={1} r = f32[3,8] reshape(a)"},
          {"a = f32[6,2,4] broadcast(m), dimensions={2,0} r = f32[6,2,2,2] reshape(a)"},
          {"a = transpose(t), dimensions={1,0,2} r = transpose(a), dimensions={0,2,1}",
           "transpose(t), dimensions={1,2,0}"},
          {"transpose(f32[4,1,6] reshape(m)), dimensions={1,0,2}", "f32[1,4,6] reshape(m)"},
          {"f32[4,2,3] broadcast(t), dimensions={1,2,0}", "transpose(t), dimensions={2,0,1}"},
          {"a = f32[4,5,6] broadcast(m), dimensions={0,2} r = transpose(a), dimensions={1,2,0}",
           "f32[5,6,4] broadcast(m), dimensions={2,1}"},
          {"a = s32[90] iota(), iota_dimension=0 r = s32[2,90] broadcast(a), dimensions={1}",
           "s32[2,90] iota(), iota_dimension=1"},
          {"a = s32[4,90] iota(), iota_dimension=1 r = s32[2,2,90] reshape(a)",
           "s32[2,2,90] iota(), iota_dimension=2"},
          {"a = s32[4,90] iota(), iota_dimension=1 r = s32[4,9,10] reshape(a)"},
      });
}

TEST(SimplifyTest, Slices) {
  ExpectCases(
      Simplify,
      {
          {"a = f32[5] slice(v), slice={[1:6]} r = f32[2] slice(a), slice={[1:5:2]}",
           "f32[2] slice(v), slice={[2:5:2]}"},
          {"a = concatenate(f32[2] broadcast(x), v), dimensions={0} r = f32[6] slice(a), "
           "slice={[2:8]}",
           "v"},
          {"a = concatenate(v, v), dimensions={0} r = f32[2] slice(a), slice={[5:7]}"},
          {"a = pad(v, x), padding=-1_3 r = f32[2] slice(a), slice={[0:2]}",
           "f32[2] slice(v), slice={[1:3]}"},
          {"a = pad(v, x), padding=-1_3 r = f32[3] slice(a), slice={[5:8]}", "f32[3] broadcast(x)"},
          {"a = pad(v, x), padding=-1_3 r = f32[2] slice(a), slice={[4:6]}"},
          {"a = f32[4,6] broadcast(v), dimensions={1} r = f32[2,3] slice(a), slice={[1:3], [2:5]}",
           "a = f32[3] slice(v), slice={[2:5]} r = f32[2,3] broadcast(a), dimensions={1}"},
          {"f32[2] dynamic-slice(v, u32[] constant(4294967295)), dynamic_slice_sizes={2}",
           "f32[2] slice(v), slice={[4:6]}"},
          {"f32[6] dynamic-slice(v, i), dynamic_slice_sizes={6}", "v"},
          {"a = f32[6] dynamic-update-slice(v, f32[2] broadcast(x), s32[] constant(-1)) "
           "b = f32[6] dynamic-update-slice(a, f32[2] broadcast(y), s32[] constant(2)) "
           "r = f32[1] slice(b), slice={[1:2]}",
           "f32[1] broadcast(x)"},
          {"a = f32[6] dynamic-update-slice(v, f32[2] broadcast(x), s32[] constant(1)) "
           "r = f32[2] slice(a), slice={[2:4]}"},
      });
}

TEST(SimplifyTest, ReductionsGathersAndScatters) {
  ExpectCases(
      Simplify,
      {
          {"a = transpose(m), dimensions={1,0} r = reduce(a, x), dimensions={0}, to_apply=sum",
           "reduce(m, x), dimensions={1}, to_apply=sum"},
          {"reduce(f32[4,1,6] reshape(m), x), dimensions={2}, to_apply=sum",
           "a = reduce(m, x), dimensions={1}, to_apply=sum r = f32[4,1] reshape(a)"},
          {"reduce(f32[1,6] reshape(v), x), dimensions={0}, to_apply=sum",
           "add(f32[6] broadcast(x), v)"},
          {"gather(m, i), offset_dims={0}, collapsed_slice_dims={0}, start_index_map={0}, "
           "index_vector_dim=0, slice_sizes={1,6}",
           "a = f32[1,6] dynamic-slice(m, i, s32[] constant(0)), dynamic_slice_sizes={1,6} "
           "r = f32[6] reshape(a)"},
          {"scatter(v, s32[1] constant({5}), f32[2] broadcast(x)), update_window_dims={0}, "
           "inserted_window_dims={}, scatter_dims_to_operand_dims={0}, index_vector_dim=0, "
           "to_apply=sum",
           "a = f32[2] slice(v), slice={[4:6]} r = f32[6] dynamic-update-slice(v, a, s64[] "
           "constant(5))"},
          {"scatter(v, i, x), update_window_dims={}, inserted_window_dims={0}, "
           "scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=sum",
           "s = s64[] convert(i) fits = compare(u64[] convert(i), u64[] constant(5)), direction=LE "
           "old = f32[1] dynamic-slice(v, s), dynamic_slice_sizes={1} "
           "new = select(pred[1] broadcast(fits), add(old, f32[1] broadcast(x)), old) "
           "r = f32[6] dynamic-update-slice(v, new, s)"},
      });
}

TEST(SimplifyTest, IndicesThatCount) {
  const auto gather = [](absl::string_view indices) {
    return absl::StrCat("r = gather(m, ", indices, "), offset_dims={0}, collapsed_slice_dims={1},",
                        " start_index_map={1}, index_vector_dim=1, slice_sizes={4,1}");
  };
  const auto scatter = [](absl::string_view indices) {
    return absl::StrCat("u = f32[3] parameter(8) r = scatter(v, ", indices,
                        ", u), update_window_dims={}, inserted_window_dims={0},",
                        " scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum");
  };
  ExpectCases(Simplify, {
                            {gather("s32[3] constant({1, 3, 5})"),
                             "r = f32[4,3] slice(m), slice={[0:4], [1:6:2]}"},
                            {gather("s32[3] constant({2, 4, 6})")},  // The last is clamped.
                            {gather("s32[3] constant({0, 1, 3})")},
                            {scatter("s32[3] constant({2, 3, 4})"),
                             "u = f32[3] parameter(8) s = f32[3] slice(v), slice={[2:5]}"
                             " r = dynamic-update-slice(v, add(s, u), s64[] constant(2))"},
                            {scatter("s32[3] constant({4, 5, 6})")},  // The last is dropped.
                        });
}

TEST(SimplifyTest, Constants) {
  ExpectCases(
      Simplify,
      {
          {"add(s32[2] constant({1, 2}), s32[2] constant({5, 7}))", "s32[2] constant({6, 9})"},
          {"f32[3] constant({2, 2, 2})", "f32[3] broadcast(f32[] constant(2))"},
          {"f32[2] constant({0, -0})"},
          {"sqrt(f32[999] broadcast(f32[] constant(9)))", "f32[999] broadcast(f32[] constant(3))"},
          {"a = s32[3] iota(), iota_dimension=0 r = negate(a)", "s32[3] constant({0, -1, -2})"},
          {"a = s32[999] iota(), iota_dimension=0 r = negate(a)"},
          {"pad(s32[2] constant({1, 2}), s32[] constant(0)), padding=0_999"},
          // Their bits are not fixed.
          {"exponential(f32[] constant(1))"},
          {"reduce(f32[2] constant({1, 2}), f32[] constant(0)), dimensions={0}, to_apply=sum"},
      });
}

TEST(SimplifyTest, LeavesAModuleThatMixesFloatTypes) {
  ExpectCases(Simplify, {{"f32[] broadcast(bf16[] broadcast(x))"}});
}

TEST(SimplifyTest, InlinesAKnownBranch) {
  constexpr absl::string_view kBranches = R"(
    first { r = negate(f32[] parameter(0)) }
    last { r = abs(f32[] parameter(0)) })";
  const std::pair<absl::string_view, absl::string_view> cases[] = {
      {"pred[] constant(true), x, y), true_computation=first, false_computation=last", "negate(x)"},
      {"pred[] constant(false), x, y), true_computation=first, false_computation=last", "abs(y)"},
      {"s32[] constant(0), x, y), branch_computations={first, last}", "negate(x)"},
      {"s32[] constant(-1), x, y), branch_computations={first, last}", "abs(y)"}};
  for (const auto& [conditional, taken] : cases) {
    ExpectRewrite(Simplify,
                  absl::StrCat(kBranches, Entry(absl::StrCat("r = conditional(", conditional))),
                  Entry(absl::StrCat("r = ", taken)));
  }
}

TEST(MergeDuplicatesTest, MergesOnlyWhatIsEqual) {
  ExpectCases(MergeDuplicates,
              {
                  {"tuple(abs(add(x, y)), abs(add(y, x)))", "a = abs(add(x, y)) r = tuple(a, a)"},
                  {"tuple(subtract(x, y), subtract(y, x))"},
                  {"tuple(f32[] constant(0), f32[] constant(-0), s32[] constant(0))"},
                  {"tuple(f16[] convert(x), bf16[] convert(x))"},
                  {"tuple(opt-barrier(x), opt-barrier(x))"},
                  {"a = reduce(v, x), dimensions={0}, to_apply=sum "
                   "b = reduce(v, x), dimensions={0}, to_apply={ a = f32[] parameter(0) "
                   "b = f32[] parameter(1) r = add(a, b) } r = tuple(a, b)",
                   "a = reduce(v, x), dimensions={0}, to_apply=sum r = tuple(a, a)"},
              });
}

TEST(RemoveDeadCodeTest, RemovesInstructionsAndComputations) {
  ExpectCases(RemoveDeadCode,
              {{"a = reduce(v, x), dimensions={0}, to_apply=sum r = abs(x)", "abs(x)"}});
}

TEST(FastMathTest, SkipsRoundingsAndDivisions) {
  ExpectCases(ApplyFastMath,
              {
                  {"f32[] convert(bf16[] convert(x))", "x"},
                  {"f32[] convert(f8e5m2[] convert(x))"},
                  {"divide(v, f32[6] broadcast(x))",
                   "multiply(v, f32[6] broadcast(divide(f32[] constant(1), x)))"},
                  {"divide(x, y)"},
              },
              kChangesValues);
}

}  // namespace
}  // namespace hlojit
