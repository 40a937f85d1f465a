// The matcher, the rewriter, the driver and checking: all that a pass's author relies on.
#include "hlojit/passes/pipeline.h"

#include <cmath>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "hlojit/hlo/match.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/testing.h"

namespace hlojit {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

Module Parse(absl::string_view text) { return ParseModule(std::string(text), "m.hlo").value(); }
std::string Message(const absl::Status& status) { return std::string(status.message()); }

constexpr absl::string_view kAddZero = R"(ENTRY e {
  x = f32[] parameter(0)
  r = f32[] add(f32[] constant(0), x)
})";

// Wrong for x = -0.0.
absl::StatusOr<bool> DropAddedZero(Module& module) {
  const auto rule = [](Instruction& add, Builder&) {
    Instruction* x = nullptr;
    return Match(add, m::Add(m::Any(&x), m::Splat(0))) ? x : nullptr;
  };
  return RewriteOnce(module, {rule});
}

absl::Status RunChecked(absl::string_view text, const Pass& pass, const CheckOptions& check = {}) {
  Module module = Parse(text);
  HLOJIT_ASSIGN_OR_RETURN(const PipelineOptions options,
                          WithChecking(module, {.extra_passes = {pass}}, check));
  return RunPasses(module, {"cse", std::string(pass.name), "dce"}, options);
}

TEST(MatchTest, CapturesAndTriesBothOrders) {
  const Module module = Parse("e { x = f32[] parameter(0) r = multiply(negate(x), x) }");
  Instruction& root = *module.entry()->root();
  Instruction* x = nullptr;
  EXPECT_TRUE(Match(root, m::Multiply(m::As(&x, m::Parameter()), m::Negate(m::Same(&x)))));
  EXPECT_EQ(x, module.entry()->parameter(0));
  EXPECT_TRUE(Match(root, m::Multiply(m::OneUse(m::Negate()), m::Any())));
  EXPECT_FALSE(Match(root, m::Multiply(m::OneUse(m::Parameter()), m::Any())));
  EXPECT_FALSE(Match(root, m::Multiply(m::Any(&x), m::Same(&x))));
}

TEST(RewriterTest, SettlesALongChain) {
  Module module;
  Builder b(*module.AddComputation("chain"));
  Instruction* x = b.Parameter(Shape(ElementType::kF32));
  for (int i = 0; i < 100'001; ++i) x = b.Negate(x);
  module.set_entry(b.Finish(x));
  ASSERT_TRUE(Simplify(module).ok());
  EXPECT_EQ(module.entry()->id_limit(), 2);
}

TEST(RewriterTest, GivesUpOnQuadraticWorkWithoutFailing) {
  Module module;
  Builder b(*module.AddComputation("history"));
  Instruction* x = b.Parameter(Shape(ElementType::kF32, {1}));
  Instruction* history = x;
  for (int i = 0; i < 3000; ++i) {
    history = b.Concatenate({history, x}, 0);
    x = b.Add(x, b.SliceInDim(history, 0, 0, 1));
  }
  module.set_entry(b.Finish(x));
  EXPECT_TRUE(Simplify(module).ok());
}

TEST(RewriterTest, ReportsBadRulesAtTheirInstruction) {
  const std::pair<Rule, std::string> cases[] = {
      {[](Instruction&, Builder&) { return Unimplemented("not this one"); }, "not this one"},
      {[](Instruction& add, Builder& b) { return b.Broadcast(add.operand(0), {2}); },
       "a rule replaced this f32[] with f32[2]"},
      {[](Instruction& add, Builder& b) { return b.Add(add.operand(1), add.operand(0)); },
       "never stop"}};
  for (const auto& test : cases) {
    Module module = Parse(kAddZero);
    const Rule on_add = [&](Instruction& op, Builder& b) -> absl::StatusOr<Instruction*> {
      if (!op.is(Opcode::kAdd)) return nullptr;
      return test.first(op, b);
    };
    EXPECT_THAT(Message(RewriteToFixedPoint(module, {on_add}).status()),
                AllOf(HasSubstr("m.hlo:3:"), HasSubstr(test.second)));
  }
}

TEST(RewriterTest, ABitcastKeepsTheLayoutThatItReads) {
  constexpr absl::string_view kTransposesByLayout = R"(e {
    x = f32[2,3]{1,0} parameter(0)
    y = f32[2,3]{0,1} maximum(x, x)
    r = f32[6] bitcast(y)
  })";
  const absl::Status status = RunChecked(kTransposesByLayout, {"mine", Simplify, ""});
  EXPECT_TRUE(status.ok()) << status;
}

std::vector<std::string> PassesRun(PipelineOptions options) {
  std::vector<std::string> names;
  options.after_pass = [&](absl::string_view name, const Module&, bool, double) {
    names.emplace_back(name);
    return absl::OkStatus();
  };
  Module module = Parse(kAddZero);
  EXPECT_TRUE(RunCpuPipeline(module, options).ok());
  return names;
}

TEST(PipelineTest, RunsExtraPassesWhereTheyAsk) {
  const std::vector<std::string> names =
      PassesRun({.extra_passes = {{"early", RemoveDeadCode, "", 0, Before("simplify", "")},
                                  {"late", RemoveDeadCode, "", 0, After("simplify", "")},
                                  {"unplaced", RemoveDeadCode, ""}}});
  const auto simplify = std::ranges::find(names, "simplify");
  EXPECT_EQ(simplify[-1], "early");
  EXPECT_EQ(simplify[1], "late");
  EXPECT_THAT(names, Not(Contains("unplaced")));
}

TEST(PipelineTest, OptionsChooseThePasses) {
  EXPECT_THAT(PassesRun({}), AllOf(Contains("cse"), Not(Contains("fast-math"))));
  EXPECT_THAT(PassesRun({.disabled_passes = {"cse"}, .fast_math = true}),
              AllOf(Not(Contains("cse")), Contains("fast-math")));
}

absl::StatusOr<bool> BreakShapes(Module& module) {
  module.entry()->root()->set_shape(Shape(ElementType::kS8));
  return true;
}

TEST(PipelineTest, ExplainsWhatIsWrong) {
  const Placement placed = Before("cse", "");
  const std::pair<PipelineOptions, std::string> cases[] = {
      {{.disabled_passes = {"nope"}}, "there is no pass 'nope'"},
      {{.disabled_passes = {"inline"}}, "'inline' cannot be disabled"},
      {{.extra_passes = {{"cse", RemoveDeadCode, ""}}}, "two passes are named 'cse'"},
      {{.extra_passes = {{"a", RemoveDeadCode, "", 0, After("b", "")}}}, "not in the pipeline"},
      {{.extra_passes = {{"a", BreakShapes, "", 0, placed}}}, "'a' left the module ill-formed"},
      {{.pass_options = {"unroll:8"}}, "expected unroll:KEY=VALUE"},
      {{.pass_options = {"unroll:budget=x"}}, "budget wants an integer"},
      {{.pass_options = {"unroll:trips=8"}},
       "no option 'trips'; the pass takes max-trips, budget"}};
  for (const auto& [options, message] : cases) {
    Module module = Parse(kAddZero);
    EXPECT_THAT(Message(RunCpuPipeline(module, options)), HasSubstr(message));
  }
}

TEST(CheckTest, NamesThePassThatDropsAnAddedZero) {
  EXPECT_THAT(Message(RunChecked(kAddZero, {"planted", DropAddedZero, ""})),
              AllOf(HasSubstr("pass 'planted' changes a result"), HasSubstr("is -0"),
                    HasSubstr("expected 0"), HasSubstr("input x = f32[] -0")));
  EXPECT_TRUE(RunChecked(kAddZero, {"planted", DropAddedZero, "", kChangesValues}).ok());
  const std::vector<Literal> one = {Literal::Scalar(ElementType::kF32, 1)};
  EXPECT_TRUE(RunChecked(kAddZero, {"planted", DropAddedZero, ""}, {.arguments = one}).ok());
}

absl::StatusOr<bool> RoundResultToBf16(Module& module) {
  Builder b(*module.entry());
  b.Finish(b.ReducePrecision(module.entry()->root(), 8, 7));
  return true;
}

// Rounding to 8 significant bits is off by at most 2^-8 of the value.
TEST(CheckTest, HoldsAPassThatChangesValuesToTheToleranceGiven) {
  const auto check = [](Tolerance tolerance, std::vector<std::string> trusted = {}) {
    return RunChecked("e { x = f32[500] parameter(0) }",
                      {"round", RoundResultToBf16, "", kChangesValues},
                      {.tolerance = tolerance, .trusted_passes = std::move(trusted)});
  };
  EXPECT_TRUE(check({.rtol = 0x1p-8, .atol = 0}).ok());
  EXPECT_TRUE(check({.atol = 0x1p-9}).ok());
  EXPECT_THAT(Message(check({.rtol = 0x1p-10})),
              HasSubstr("pass 'round' changes a result by more than the tolerance"));
  EXPECT_FALSE(check({.atol = 0x1p-11}).ok());
  EXPECT_TRUE(check({.rtol = 0}, {"round"}).ok());
}

absl::StatusOr<bool> ChangeInSecret(Module& module) {
  HLOJIT_RETURN_IF_ERROR(DropAddedZero(module).status());
  return false;
}

TEST(CheckTest, CatchesAPassThatDeniesItsChange) {
  EXPECT_THAT(Message(RunChecked(kAddZero, {"shy", ChangeInSecret, ""})),
              HasSubstr("'shy' changed the module, but returned false"));
}

TEST(CheckTest, SkipsInputsOnWhichALoopNeverEnds) {
  constexpr absl::string_view kHalves = R"(
    half { r = multiply(f32[] parameter(0), f32[] constant(0.5)) }
    large { r = compare(f32[] parameter(0), f32[] constant(1)), direction=GT }
    ENTRY e { r = while(f32[] parameter(0)), condition=large, body=half })";
  EXPECT_TRUE(RunChecked(kHalves, {"mine", Simplify, ""}).ok());
}

TEST(CheckTest, TheTestHelperRefusesAWrongGraphOrValue) {
  const Pass planted = {"planted", DropAddedZero, ""};
  EXPECT_THAT(Message(CheckRewrite(planted, kAddZero, kAddZero)), HasSubstr("the result is"));
  EXPECT_THAT(Message(CheckRewrite(planted, kAddZero, "e { x = f32[] parameter(0) }")),
              HasSubstr("changes a result"));
}

TEST(CompareResultsTest, WantsTheSameBitsOnlyWhereTheyAreFixed) {
  const Module module = Parse("e { x = f32[] parameter(0) r = tuple(sqrt(x), abs(tanh(x))) }");
  const auto agrees = [&](double fixed, double loose, Tolerance tolerance = {}) {
    const auto pair = [](double a, double b) {
      return Literal::Tuple(
          {Literal::Scalar(ElementType::kF32, a), Literal::Scalar(ElementType::kF32, b)});
    };
    return CompareResults(module, pair(std::isnan(fixed) ? -fixed : 1, 1), pair(fixed, loose),
                          tolerance)
        .ok();
  };
  EXPECT_TRUE(agrees(1, 1.00001));
  EXPECT_TRUE(agrees(NAN, 1));
  EXPECT_FALSE(agrees(1.0000001, 1, {.rtol = 0.1}));
  EXPECT_FALSE(agrees(1, 1.01));
  EXPECT_TRUE(agrees(1, 1.01, {.rtol = 0.1}));
  EXPECT_FALSE(agrees(1, NAN));
  EXPECT_FALSE(agrees(1, INFINITY));
}

}  // namespace
}  // namespace hlojit
