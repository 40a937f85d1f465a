// What fusion and buffer planning promise: what is stored, copied and compiled, and what is not.
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "hlojit/runtime/compiled_program.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

// A loop of 40 trips over the state (i, a, b), whose `body` defines a2 and b2.
std::string Loop(absl::string_view shape, absl::string_view body, absl::string_view helpers = "") {
  return absl::StrReplaceAll(absl::StrCat(helpers, R"(
    test { s = (s32[], @, @) parameter(0)  i = get-tuple-element(s), index=0
           go = compare(i, s32[] constant(40)), direction=LT }
    step { s = (s32[], @, @) parameter(0)  i = get-tuple-element(s), index=0
           a = get-tuple-element(s), index=1  b = get-tuple-element(s), index=2
           zero = s32[] constant(0) )",
                                          body, R"(
           ROOT next = tuple(add(i, s32[] constant(1)), a2, b2) }
    ENTRY main { a = @ parameter(0)  b = @ parameter(1)
                 y = while(tuple(s32[] constant(0), a, b)), condition=test, body=step })"),
                             {{"@", shape}});
}

// Whether a step inside a loop copies to anything but a small buffer on the stack.
bool CopiesInLoop(const CompiledModule& compiled) {
  for (absl::string_view line : absl::StrSplit(compiled.plan(), '\n')) {
    const bool is_copy = absl::StrContains(line, "copy(") || absl::StrContains(line, "hlojit_copy");
    if (absl::StartsWith(line, "  ") && is_copy && !absl::StrContains(line, "stack")) return true;
  }
  return false;
}

TEST(ProgramTest, SoftmaxIsOneKernelThatKeepsOnlyRowsInHand) {
  const CompiledModule compiled(R"(ENTRY main {
    x = f32[300,1000] parameter(0)
    m = reduce(x, f32[] constant(-inf)), dimensions={1}, to_apply=max
    ms = f32[300,1000] broadcast(m), dimensions={0}
    e = exponential(subtract(x, ms))
    s = reduce(e, f32[] constant(0)), dimensions={1}, to_apply=add
    ss = f32[300,1000] broadcast(s), dimensions={0}
    y = divide(e, ss) })");
  EXPECT_EQ(compiled.CountInPlan("kernel of"), 1) << compiled.plan();
  EXPECT_EQ(compiled.executable().program().arena_bytes, 0);
  EXPECT_LT(WorkspaceBytes(compiled.executable().program().workspace, 1), 32 << 10);
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, ResultsThatShareWorkComeFromOneLoop) {
  const CompiledModule compiled(R"(ENTRY main {
    x = f32[5000] parameter(0)  t = tanh(x)  u = sine(t)
    y = tuple(add(t, u), multiply(t, u), u) })");
  EXPECT_EQ(compiled.CountInPlan("loops"), 1) << compiled.plan();
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, IdenticalLayersAreCompiledOnce) {
  std::string text = "ENTRY main { x0 = f32[40,50] parameter(0)";
  for (int i = 0; i < 10; ++i) {
    absl::StrAppend(&text, " x", i + 1, " = opt-barrier(tanh(x", i, "))");
  }
  const CompiledModule compiled(text + "}");
  EXPECT_EQ(compiled.CountInPlan("loops"), 10) << compiled.plan();
  EXPECT_EQ(compiled.CountInListings("\ndefine "), 2);  // The entry, and one stage.
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, NestedShortSumsDoNotMultiplyTheCode) {
  std::string text =
      "ENTRY main { zero = f32[] constant(0)  x0 = f32[2,2,2,2,2,2,2,2,2,2,2,2] parameter(0)";
  for (int i = 0; i < 12; ++i) {
    absl::StrAppend(&text, " x", i + 1, " = reduce(abs(x", i,
                    "), zero), dimensions={0}, to_apply=add");
  }
  const CompiledModule compiled(text + "}");
  EXPECT_LT(compiled.CountInListings("fadd"), 400);  // Of the 4095 that there are.
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, SmallStateNeedsNoMemoryAndNoKernel) {
  const CompiledModule compiled(Loop("f64[3,3]", R"(
    t = transpose(a), dimensions={1,0}  a2 = subtract(t, b)  b2 = maximum(a, b))"));
  EXPECT_EQ(compiled.CountInPlan("kernel of"), 0) << compiled.plan();
  EXPECT_EQ(compiled.executable().program().arena_bytes, 0);
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, ARowReadAfterTheUpdateCostsNoCopy) {
  const CompiledModule compiled(Loop("s32[40,70]", R"(
    old = s32[1,70] dynamic-slice(a, i, zero), dynamic_slice_sizes={1,70}
    a2 = s32[40,70] dynamic-update-slice(a, not(old), i, zero)
    new = s32[1,70] dynamic-slice(a2, zero, zero), dynamic_slice_sizes={1,70}
    b2 = s32[40,70] dynamic-update-slice(b, add(old, new), i, zero))"));
  EXPECT_FALSE(CopiesInLoop(compiled)) << compiled.plan();
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, AnUpdateInsideABranchCostsNoCopy) {
  const CompiledModule compiled(Loop("s32[40,70]", R"(
    odd = pred[] convert(and(i, s32[] constant(1)))  b2 = copy(b)
    a2 = conditional(odd, tuple(a, i), a), true_computation=mark, false_computation=keep)",
                                     R"(
    keep { a = @ parameter(0) }
    mark { t = (@, s32[]) parameter(0)  a = get-tuple-element(t), index=0  i = get-tuple-element(t), index=1
           y = @ dynamic-update-slice(a, s32[1,70] broadcast(i), i, i) })"));
  EXPECT_FALSE(CopiesInLoop(compiled)) << compiled.plan();
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, StateThatRotatesTradesBuffers) {
  const CompiledModule compiled(
      Loop("s32[2001]", "r = reverse(a), dimensions={0}  a2 = subtract(r, b)  b2 = copy(a)"));
  EXPECT_FALSE(CopiesInLoop(compiled)) << compiled.plan();
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, StateThatChangesPlacesKeepsBothValues) {
  CompiledModule(Loop("s32[2001]", "a2 = copy(b)  b2 = copy(a)")).ExpectEvaluatorsResults();
}

TEST(ProgramTest, AnUpdateInPlaceComputesItsLastElementsOnce) {
  const CompiledModule compiled(Loop("s32[70001]", "a2 = add(a, b)  b2 = xor(a, not(b))"));
  EXPECT_EQ(compiled.executable().program().arena_bytes, 0) << compiled.plan();
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, OnlyThreadsThatCanWorkGetAWorkspace) {
  const auto scratch = [](absl::string_view dims, int threads) {
    const CompiledModule compiled(absl::StrCat("ENTRY main { x = f32[", dims, R"(] parameter(0)
      y = sort(tanh(x)), dimensions={1}, to_apply={
        a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT } })"));
    return compiled.executable().Prepare({.threads = threads}).value().scratch_bytes();
  };
  EXPECT_EQ(scratch("1,1000000", 64), scratch("1,1000000", 1));
  EXPECT_EQ(scratch("3,1000000", 64), scratch("3,1000000", 3));
  EXPECT_GT(scratch("3,1000000", 3), scratch("3,1000000", 1));
}

}  // namespace
}  // namespace hlojit
