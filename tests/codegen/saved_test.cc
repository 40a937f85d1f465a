#include "hlojit/codegen/saved.h"

#include "gmock/gmock.h"
#include "hlojit/codegen/digest.h"
#include "hlojit/codegen/image.h"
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

TEST(SavedTest, RefusesAnotherBuildsFile) {
  const std::string other(BuildName().size(), 'x');
  const absl::Status status = LoadExecutable(Edited(SavedSmall(), BuildName(), other)).status();
  EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
  EXPECT_THAT(status.ToString(), HasSubstr("saved by " + other));
}

TEST(SavedTest, RefusesAnotherProcessorsCode) {
  const CompiledModule compiled(kSmall);
  CompiledProgram program = compiled.executable().program();
  ProgramImage image = *program.image;
  image.target.needs |= CpuFeatureNamed("xop") | CpuFeatureNamed("sve");  // None has both.
  program.image = std::make_shared<ProgramImage>(image);
  const Executable foreign(std::make_shared<CompiledProgram>(program));
  EXPECT_THAT(LoadExecutable(SaveExecutable(foreign).value()).status().ToString(),
              HasSubstr("which lacks"));
}

}  // namespace
}  // namespace hlojit
