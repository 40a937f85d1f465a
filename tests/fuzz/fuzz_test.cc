#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/float_normalization.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/fuzz/generator.h"
#include "hlojit/tools/fuzz/random.h"
#include "hlojit/tools/shrink/faults.h"
#include "hlojit/tools/shrink/isolation.h"
#include "hlojit/tools/shrink/jit_check.h"
#include "hlojit/tools/shrink/shrink.h"

namespace hlojit {
namespace {

using ::testing::HasSubstr;

std::vector<Instruction*> InstructionsOf(const Module& module) {
  std::vector<Instruction*> all;
  for (const Computation* computation : module.PostOrder()) {
    for (Instruction* op : computation->PostOrder()) all.push_back(op);
  }
  return all;
}

bool Contains(const Module& module, Opcode opcode) {
  return std::ranges::count(InstructionsOf(module), opcode, &Instruction::opcode) > 0;
}

TEST(GeneratorTest, MakesValidModulesOfEveryOpAndType) {
  std::set<Opcode> opcodes = {Opcode::kCustomCall,
                              Opcode::kRngGetAndUpdateState};  // Never generated.
  std::set<ElementType> types;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const Module module = fuzz::Generate(seed).module;
    ASSERT_TRUE(Verify(module).ok()) << seed << ": " << Verify(module);
    for (const Instruction* op : InstructionsOf(module)) {
      opcodes.insert(op->opcode());
      types.insert(op->type());
    }
  }
  for (Opcode opcode : kAllOpcodes) {
    EXPECT_TRUE(opcodes.contains(opcode) || Has(opcode, kCollective)) << Name(opcode);
  }
  EXPECT_EQ(types.size(), std::size(kAllElementTypes));
}

TEST(GeneratorTest, ItsModulesSurvivePrinting) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const std::string text = ToString(fuzz::Generate(seed).module);
    const absl::StatusOr<Module> parsed = ParseModule(text);
    ASSERT_TRUE(parsed.ok()) << seed << ": " << parsed.status();
    const PrintOptions plain = {.annotations = false, .canonical_names = true};
    EXPECT_EQ(ToString(*parsed, plain), ToString(fuzz::Generate(seed).module, plain)) << seed;
  }
}

TEST(FoundModulesTest, StayMended) {
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(HLOJIT_SOURCE_DIR "/tests/fuzz/found")) {
    const auto check = [&] {
      std::string text;
      HLOJIT_RETURN_IF_ERROR(
          ViewFile(file.path(), [&](absl::string_view bytes) { text = std::string(bytes); }));
      HLOJIT_ASSIGN_OR_RETURN(const Module module, ParseModule(text, file.path()));
      return CheckJit(module, MakeTrials(module, 0), {.run = {.threads = 3}});
    };
    EXPECT_EQ(RunIsolated(check, 120), absl::OkStatus()) << file.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

// Wrong, since -0.0 + 0.0 is +0.0.
absl::StatusOr<bool> DropAddedZeros(Module& module) {
  return RewriteOnce(module, {[](Instruction& op, Builder&) -> Instruction* {
                       if (!op.is(Opcode::kAdd) || !op.operand(1)->is(Opcode::kBroadcast)) {
                         return {};
                       }
                       const Literal* addend = op.operand(1)->operand(0)->literal();
                       return addend != nullptr && addend->Number(0) == 0 ? op.operand(0) : nullptr;
                     }});
}

absl::Status CheckPlantedPass(const Module& module) {
  PipelineOptions options;
  options.extra_passes = {{"drop-added-zeros", DropAddedZeros, "x + 0 => x"}};
  HLOJIT_ASSIGN_OR_RETURN(options, WithChecking(module, options));
  Module copy = module.Clone();
  return RunPasses(copy, {"drop-added-zeros"}, options);
}

TEST(ShrinkTest, TakesAWrongRewriteFromTwoHundredInstructionsToFour) {
  Module module;
  Builder b(*module.AddComputation("main"));
  Instruction* x = b.Parameter(Shape(ElementType::kF32, {12, 20}));
  for (int layer = 0; layer < 40; ++layer) {
    x = b.Transpose(b.Negate(b.Multiply(x, b.Splat(x->shape(), layer % 2 == 0 ? 2 : 0.5))), {1, 0});
    if (layer == 20) x = b.Add(x, b.Splat(x->shape(), 0));
  }
  module.set_entry(b.Finish(x));
  ASSERT_GT(InstructionsOf(module).size(), 200);

  const std::optional<Fault> fault = ShrinkFirstFault(module, {CheckPlantedPass}, 60);
  ASSERT_TRUE(fault.has_value());
  EXPECT_THAT(fault->error.message(), HasSubstr("drop-added-zeros"));
  EXPECT_EQ(InstructionsOf(fault->module).size(), 4) << ToString(fault->module);
  EXPECT_EQ(fault->module.entry()->root()->shape().element_count(), 1);
}

TEST(ShrinkTest, FindsAnOpInsideGeneratedModules) {
  int tried = 0;
  for (uint64_t seed = 0; tried < 20; ++seed) {
    const auto has_reverse = [](const Module& m) { return Contains(m, Opcode::kReverse); };
    const Module module = fuzz::Generate(seed).module;
    if (!has_reverse(module)) continue;
    ++tried;
    const Module shrunk = Shrink(module, has_reverse);
    EXPECT_LE(InstructionsOf(shrunk).size(), 3) << ToString(shrunk);
    EXPECT_LE(shrunk.entry()->root()->shape().element_count(), 1) << ToString(shrunk);
  }
}

TEST(ShrinkTest, DropsLoopStateThatDoesNotMatter) {
  const absl::StatusOr<Module> module = ParseModule(R"(
    test { s = (f32[9], s32[], f32[5]) parameter(0)  i = get-tuple-element(s), index=1
           r = compare(i, s32[] constant(3)), direction=LT }
    step { s = (f32[9], s32[], f32[5]) parameter(0)
           x = get-tuple-element(s), index=0  i = get-tuple-element(s), index=1
           y = get-tuple-element(s), index=2
           r = tuple(negate(x), add(i, s32[] constant(1)), sqrt(y)) }
    main { x = f32[9] parameter(0)  y = f32[5] parameter(1)
           r = while(tuple(x, s32[] constant(0), y)), condition=test, body=step })");
  ASSERT_TRUE(module.ok()) << module.status();
  const Module shrunk = Shrink(*module, [](const Module& m) {
    return Contains(m, Opcode::kWhile) && Contains(m, Opcode::kSqrt);
  });
  EXPECT_EQ(shrunk.entry()->root()->shape().ToString(), "(s32[], f32[1])") << ToString(shrunk);
}

TEST(IsolationTest, ReportsHowACheckEnded) {
  EXPECT_TRUE(RunIsolated(absl::OkStatus, 60).ok());
  EXPECT_EQ(RunIsolated([] { return InvalidArgument("why"); }, 60), InvalidArgument("why"));
  EXPECT_EQ(RunIsolated([]() -> absl::Status { throw std::logic_error("bug"); }, 60),
            absl::InternalError("bug"));
  const auto dies_of = [](int signal) {
    const auto die = [=] {
      std::signal(signal, SIG_DFL);  // A sanitizer has a handler.
      return InvalidArgument(std::raise(signal));
    };
    return RunIsolated(die, 60);
  };
  EXPECT_TRUE(absl::IsAborted(dies_of(SIGSEGV)));
  EXPECT_TRUE(absl::IsDeadlineExceeded(dies_of(SIGALRM)));
}

TEST(IsolationTest, AScriptGetsItsArgumentAsOneWord) {
  EXPECT_TRUE(RunScript("test 'a $b; c' =", "a $b; c").ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(RunScript("test a =", "b")));
  EXPECT_TRUE(absl::IsNotFound(RunScript("./no-such-script", "b")));
}

// Answers at random, but the same for one question about one op.
class RandomSupport : public FloatSupport {
 public:
  explicit RandomSupport(uint64_t seed) : seed_(seed) {}
  bool MayOperandBeLow(const Instruction& op, int i) const override { return Answer(op, 2 + i); }
  bool MayResultBeLow(const Instruction& op) const override { return Answer(op, 0); }
  bool MayMix(const Instruction& op) const override { return Answer(op, 1); }

 private:
  bool Answer(const Instruction& op, int question) const {
    return !fuzz::Random(seed_ << 20 | static_cast<int>(op.opcode()) << 10 | question).OneIn(3);
  }
  uint64_t seed_;
};

TEST(FloatNormalizationTest, KeepsEveryValueWhateverTheBackEndAnswers) {
  int changed = 0;
  for (uint64_t seed = 0; seed < 5000; ++seed) {
    const fuzz::Generated generated = fuzz::Generate(seed);
    if (generated.twin) continue;
    Module module = generated.module.Clone();
    // This gives each narrow sum the meaning that the pipeline would.
    ASSERT_TRUE(RunPasses(module, {"inline", "sum-widening"}).ok());
    const Module before = module.Clone();
    const ElementType low = seed % 2 == 0 ? ElementType::kBF16 : ElementType::kF16;
    if (!NormalizeFloats(module, low, RandomSupport(seed)).value()) continue;
    ++changed;
    ASSERT_TRUE(Verify(module).ok()) << seed << ": " << Verify(module);
    const std::vector<Literal> arguments = MakeInputs(module, seed, InputKind::kOrdinary);
    const ExternalOpHandler handler = InterpreterHandler();
    const absl::Status same =
        CompareResults(before, Interpret(before, arguments, handler).value(),
                       Interpret(module, arguments, handler).value(), generated.tolerance);
    EXPECT_TRUE(same.ok()) << seed << ": " << same;
  }
  EXPECT_GT(changed, 20);
}

}  // namespace
}  // namespace hlojit
