#include "hlojit/codegen/saved.h"

#include <fstream>
#include <sstream>

#include "gmock/gmock.h"
#include "hlojit/codegen/link/digest.h"
#include "hlojit/codegen/link/image.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

using testing::HasSubstr;

constexpr char kSmall[] = "ENTRY e { x = f32[4] parameter(0)  y = add(x, x) }";

std::string SavedSmall() { return SaveExecutable(CompiledModule(kSmall).executable()).value(); }

// `bytes` with `from` replaced, and a checksum to match.
std::string Edited(std::string bytes, const std::string& from, const std::string& to) {
  bytes.replace(bytes.find(from), from.size(), to);
  const size_t checksum = bytes.find('\n') + 1;
  return bytes.replace(checksum, Digest::kLength,
                       Digest().Add(bytes.substr(checksum + Digest::kLength)).Finish());
}

TEST(SavedTest, LoadsWhatRunsAsTheOriginalDid) {
  const Module module = ParseModule(R"(ENTRY e {
    p = (f32[200,300], f32[0]) parameter(0)
    x = get-tuple-element(p), index=0
    d = f32[200,200] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    s = sine(d)
    lo = f32[] constant(0)
    hi = f32[] constant(1)
    r = f32[50] rng(lo, hi), distribution=rng_uniform
    t = tuple(s, r, p)
  })")
                            .value();
  const Executable original = Compile(module, {.flush_subnormals = true}).value();
  const std::string bytes = SaveExecutable(original).value();
  const Executable loaded = LoadExecutable(std::string(bytes)).value();
  const std::vector<Literal> arguments = MakeInputs(module, 1, InputKind::kOrdinary);
  EXPECT_TRUE(loaded.Run(arguments, {.threads = 3, .seed = 5}).value() ==
              original.Run(arguments, {.seed = 5}).value());
  EXPECT_TRUE(loaded.program().flushes_subnormals);
  EXPECT_EQ(loaded.program().kernels.size(), original.program().kernels.size());
  EXPECT_TRUE(SaveExecutable(loaded).value() == bytes);
}

TEST(SavedTest, KeepsAProgramThatOnlyCallsRoutines) {
  const Module module = ParseModule(R"(ENTRY e {
    x = f32[64,64] parameter(0)
    d = f32[64,64] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  })")
                            .value();
  const Executable loaded = LoadExecutable(SaveExecutable(Compile(module).value()).value()).value();
  EXPECT_TRUE(loaded.program().image->objects.empty());
  Literal twos(module.entry()->parameter(0)->shape());
  for (int i = 0; i < 64 * 64; ++i) twos.SetNumber(i, 2);
  EXPECT_EQ(loaded.Run({twos}).value()[0].Number(64 * 64 - 1), 64 * 2 * 2);
}

TEST(SavedTest, RefusesEveryFlippedByteAndEveryOtherLength) {
  std::string bytes = SavedSmall();
  for (size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_TRUE(absl::IsDataLoss(LoadExecutable(bytes.substr(0, i)).status())) << i;
    bytes[i] ^= 1;
    ASSERT_TRUE(absl::IsDataLoss(LoadExecutable(bytes).status())) << i;
    bytes[i] ^= 1;
  }
  EXPECT_THAT(LoadExecutable(bytes + '\0').status().ToString(), HasSubstr("checksum"));
  EXPECT_THAT(LoadExecutable(kSmall).status().ToString(), HasSubstr("not a saved"));
  EXPECT_TRUE(LoadExecutable(bytes).ok());
}

std::vector<float> RunOnPair(const Executable& executable, std::vector<float> x) {
  EXPECT_EQ(executable.Run({x}, {x}), absl::OkStatus());
  return x;
}

// It multiplies by {2, 0.5} in place, and flushes subnormals. Never write this file anew.
TEST(SavedTest, LoadsAFileOfFormatTwo) {
  std::ostringstream bytes;
  bytes << std::ifstream(HLOJIT_SOURCE_DIR "/tests/codegen/data/format_2.hlojit").rdbuf();
  const Executable loaded = LoadExecutable(bytes.str()).value();
  EXPECT_THAT(RunOnPair(loaded, {3, 0x1p-126F}), testing::ElementsAre(6, 0));
}

TEST(SavedTest, CompilesAnotherBuildsFileAgain) {
  const Module module = ParseModule(kSmall).value();
  const Executable original =
      Compile(module, {.fast_math = true, .donations = {{{.argument = 0, .result = 0}}}}).value();
  const std::string bytes = SaveExecutable(original).value();
  const std::string other(BuildName().size(), 'x');
  const Executable loaded = LoadExecutable(Edited(bytes, BuildName(), other)).value();
  EXPECT_THAT(RunOnPair(loaded, {1, 2, 3, 4}), testing::ElementsAre(2, 4, 6, 8));
  EXPECT_THAT(SaveExecutable(loaded).value(),
              AllOf(HasSubstr(BuildName()), HasSubstr("fast-math")));

  const std::string later = Edited(Edited(bytes, BuildName(), other), "fast-math", "last-math");
  EXPECT_THAT(LoadExecutable(later).status().message(), HasSubstr("only a later release"));
}

TEST(SavedTest, CompilesAnotherProcessorsCodeAgain) {
  const CompiledModule compiled(kSmall);
  CompiledProgram program = compiled.executable().program();
  ProgramImage image = *program.image;
  image.target.needs |= CpuFeatureNamed("xop") | CpuFeatureNamed("sve");  // None has both.
  image.objects.clear();
  program.image = std::make_shared<ProgramImage>(image);
  const Executable foreign(std::make_shared<CompiledProgram>(program));
  const Executable loaded = LoadExecutable(SaveExecutable(foreign).value()).value();
  const std::vector<float> x = {1, 2, 3, 4};
  std::vector<float> y(4);
  EXPECT_EQ(loaded.Run({x}, {y}), absl::OkStatus());
  EXPECT_THAT(y, testing::ElementsAre(2, 4, 6, 8));
}

TEST(SavedTest, SaysWhatToDoWithAFileThatHoldsOnlyCode) {
  EXPECT_THAT(LoadExecutable("\x7Fhlojit executable\n...").status().message(),
              HasSubstr("compile its module again"));
}

}  // namespace
}  // namespace hlojit
