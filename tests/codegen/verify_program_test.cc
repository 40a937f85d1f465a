// Each test plans a sound program, breaks one promise, and expects the verifier to say which.
#include "hlojit/codegen/plan/verify_program.h"

#include <algorithm>
#include <string>
#include <utility>

#include "gmock/gmock.h"
#include "hlojit/codegen/steps.h"
#include "hlojit/hlo/parser.h"

namespace hlojit {
namespace {

using ::testing::HasSubstr;
using Location = PlannedBuffer::Location;

constexpr char kChain[] = R"(ENTRY main {
  x = f32[64,64] parameter(0)
  a = sine(x)
  at = transpose(opt-barrier(a)), dimensions={1,0}
  b = cosine(at)
  bt = transpose(opt-barrier(b)), dimensions={1,0}
  y = add(bt, a)
})";

constexpr char kSharedKernel[] = R"(ENTRY main {
  x = f32[256,1024] parameter(0)
  a = opt-barrier(sine(x))
  r = reverse(a), dimensions={1}
  b = opt-barrier(cosine(r))
  y = add(a, b)
})";

constexpr char kSwappingLoop[] = R"(
  test { s = (s32[], s32[2001]) parameter(0)  i = get-tuple-element(s), index=0
         go = compare(i, s32[] constant(40)), direction=LT }
  step { s = (s32[], s32[2001]) parameter(0)  i = get-tuple-element(s), index=0
         a = get-tuple-element(s), index=1  next = reverse(a), dimensions={0}
         t = tuple(add(i, s32[] constant(1)), next) }
  ENTRY main { x = s32[2001] parameter(0)
               w = while(tuple(s32[] constant(0), x)), condition=test, body=step
               last = get-tuple-element(w), index=1  after = not(last)
               r = reverse(opt-barrier(after)), dimensions={0}  y = add(r, last) })";

class VerifyProgramTest : public testing::Test {
 protected:
  void Plan(const std::string& text) {
    const Module module = ParseModule(text).value();
    const CompileOptions options{.cpu = "x86-64-v3", .custom_calls = {{"tick", nullptr}}};
    const CompileJob job = CheckInputs(module, options).value();
    fused_ = RunHloPasses(job).value();
    program_ = PlanAndVerify(job, fused_).value();
  }

  BufferId Id(absl::string_view name) const {
    for (BufferId id = std::ssize(program_.buffers); id-- > 0;) {
      if (program_.NameOf(id) == name) return id;
    }
    ADD_FAILURE() << "no value is named " << name;
    return 0;
  }
  PlannedBuffer& Buffer(absl::string_view name) { return program_.buffers[Id(name)]; }
  Kernel& KernelAt(int step) { return std::get<Kernel>(program_.main.steps[step].action); }

  template <typename Action>
  Action& First() {
    return std::get<Action>(std::ranges::find_if(program_.main.steps, [](const Step& step) {
                              return std::holds_alternative<Action>(step.action);
                            })->action);
  }

  std::string Fault() const { return std::string(VerifyProgram(program_).message()); }

  Module fused_;
  Program program_;
};

TEST_F(VerifyProgramTest, AValueIsWrittenBeforeItIsRead) {
  Plan(kChain);
  std::swap(program_.main.steps[0], program_.main.steps[1]);
  EXPECT_THAT(Fault(), HasSubstr("b needs a, but its buffer has not been written"));
}

TEST_F(VerifyProgramTest, AValueIsStillThereWhenItIsRead) {
  Plan(R"(ENTRY main {
    x = f32[64,64] parameter(0)  row = f32[1,64] parameter(1)  i = s32[] parameter(2)
    e = exponential(x)  u = f32[64,64] dynamic-update-slice(e, row, i, i)  y = add(e, u) })");
  Buffer("u").merged_into = Id("e");
  EXPECT_THAT(Fault(), HasSubstr("y needs e, but its buffer holds u"));
}

TEST_F(VerifyProgramTest, AnUpdateStartsFromItsOperand) {
  Plan(R"(ENTRY main {
    x = f32[64,64] parameter(0)  row = f32[1,64] parameter(1)  i = s32[] parameter(2)
    y = f32[64,64] dynamic-update-slice(x, row, i, i) })");
  program_.main.steps.erase(program_.main.steps.begin());
  EXPECT_THAT(Fault(), HasSubstr("an update in place needs x"));
}

TEST_F(VerifyProgramTest, TheResultsAreDelivered) {
  Plan(kChain);
  program_.main.steps.pop_back();
  EXPECT_THAT(Fault(), HasSubstr("the program's end needs y"));
}

TEST_F(VerifyProgramTest, EveryPieceIsWrittenBeforeTheWholeIsRead) {
  Plan(R"(ENTRY main {
    x = f32[3000] parameter(0)
    c = concatenate(sine(x), cosine(x), tanh(x)), dimensions={0}
    y = reverse(opt-barrier(c)), dimensions={0} })");
  std::swap(program_.main.steps[2], program_.main.steps[3]);
  EXPECT_THAT(Fault(), HasSubstr("c is read before all of it is written"));
}

TEST_F(VerifyProgramTest, LiveBuffersDoNotOverlap) {
  Plan(kChain);
  Buffer("b").offset = Buffer("a").offset + Buffer("a").bytes - 1;
  EXPECT_THAT(Fault(), HasSubstr("a and b overlap in the arena"));
}

TEST_F(VerifyProgramTest, BuffersLieInsideTheArena) {
  Plan(kChain);
  program_.arena_bytes -= 1;
  EXPECT_THAT(Fault(), HasSubstr("b is outside the arena"));
}

TEST_F(VerifyProgramTest, AStageOverwritesOnlyWhatItHasRead) {
  Plan(kChain);
  Buffer("b").merged_into = Id("a");
  EXPECT_THAT(Fault(), HasSubstr("b is written over a, which it still has to read"));
}

TEST_F(VerifyProgramTest, ArgumentsAreNotWritten) {
  Plan(kChain);
  Buffer("b").merged_into = Id("x");
  EXPECT_THAT(Fault(), HasSubstr("b is written over an argument"));
}

TEST_F(VerifyProgramTest, KernelsDoNotSeeTheStack) {
  Plan(kChain);
  Buffer("a").location = Location::kStack;
  EXPECT_THAT(Fault(), HasSubstr("a kernel uses a on the stack"));
}

TEST_F(VerifyProgramTest, StagesShareOnlyRowByRow) {
  Plan(kChain);
  KernelAt(0).stages.push_back(KernelAt(1).stages[0]);
  KernelAt(0).grain = KernelAt(0).rows;
  program_.main.steps.erase(program_.main.steps.begin() + 1);
  EXPECT_THAT(Fault(), HasSubstr("share a, but not row by row"));
}

TEST_F(VerifyProgramTest, TheWorkspaceHoldsEachBlockApart) {
  Plan(kSharedKernel);
  ASSERT_EQ(Buffer("cosine").location, Location::kWorkspace);
  const int64_t offset = std::exchange(Buffer("cosine").offset, Buffer("sine").offset);
  EXPECT_THAT(Fault(), HasSubstr("overlap in the workspace"));
  Buffer("cosine").offset = offset;
  program_.workspace.back().bytes -= 64;
  EXPECT_THAT(Fault(), HasSubstr("the workspace is too small"));
}

TEST_F(VerifyProgramTest, ALoopLeavesItsNextStateInPlace) {
  Plan(kSwappingLoop);
  std::erase_if(First<WhileLoop>().body.steps,
                [](const Step& step) { return std::holds_alternative<Swap>(step.action); });
  EXPECT_THAT(Fault(), HasSubstr("w needs next, but its buffer holds w[1]"));
}

// After an odd number of trips the state lies where `next` began, though `next` is long dead.
TEST_F(VerifyProgramTest, SwappedMemoryStaysTaken) {
  Plan(kSwappingLoop);
  Buffer("after").offset = Buffer("next").offset;
  EXPECT_THAT(Fault(), HasSubstr("next and after overlap"));
}

TEST_F(VerifyProgramTest, EachBranchDeliversItsResult) {
  Plan(R"(
    keep { a = f32[500] parameter(0) }
    flip { a = f32[500] parameter(0)  n = negate(a) }
    ENTRY main { x = f32[500] parameter(0)  p = pred[] parameter(1)
                 y = f32[500] conditional(p, x, x), true_computation=flip, false_computation=keep })");
  First<Branches>().blocks[1].steps.clear();
  EXPECT_THAT(Fault(), HasSubstr("y needs x, but its buffer has not been written"));
}

TEST_F(VerifyProgramTest, SideEffectsKeepTheirOrder) {
  Plan(R"(ENTRY main {
    first = s32[] custom-call(), custom_call_target="tick", custom_call_has_side_effect=true
    second = s32[] custom-call(), custom_call_target="tick", custom_call_has_side_effect=true
    y = tuple(first, second) })");
  std::swap(program_.main.steps[0], program_.main.steps[1]);
  EXPECT_THAT(Fault(), HasSubstr("the side effect first happens too late"));
}

}  // namespace
}  // namespace hlojit
