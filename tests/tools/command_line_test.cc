// Runs the hlojit program as a user does.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/strings/str_replace.h"
#include "hlojit/tests/tools/scratch_folder.h"

namespace hlojit {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kDoubled[] = "f32[2,3] {{2, 4, 6}, {8, 10, 12}}\ns32[] 7\n";

class CommandLineTest : public ScratchFolderTest {
 protected:
  CommandLineTest() {
    Write("m.hlo", R"(ENTRY main {
      x = f32[2,3] parameter(0)
      n = s32[] parameter(1)
      y = f32[2,3] add(x, x)
      ROOT both = (f32[2,3], s32[]) tuple(y, n)
    })");
  }

  // Returns standard output if the exit status should be 0, and otherwise standard error.
  static std::string Hlojit(const std::string& arguments, int expected_status = 0) {
    const std::string command = "'" HLOJIT_PROGRAM "' >stdout 2>stderr " + arguments;
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    EXPECT_EQ(WEXITSTATUS(status), expected_status) << arguments << "\n" << Read("stderr");
    return Read(expected_status == 0 ? "stdout" : "stderr");
  }
};

TEST_F(CommandLineTest, RunsOnBothBackEnds) {
  for (const std::string flags : {"", "--backend interpreter", "--check --threads 7"}) {
    EXPECT_EQ(Hlojit("run --input x.npy m.hlo --input n=7 " + flags), kDoubled);
  }
  EXPECT_EQ(Hlojit("run - --input positional.npz <m.hlo"), kDoubled);
  EXPECT_THAT(Hlojit("run '" HLOJIT_SOURCE_DIR "/examples/softmax.hlo' --check"),
              StartsWith("f32[4,8]"));
}

TEST_F(CommandLineTest, ChecksAPassThatChangesValuesWithinTheTolerance) {
  Write("third.hlo", R"(e { x = f32[500] parameter(0)
    y = divide(x, f32[500] broadcast(f32[] constant(3))) })");
  const std::string check = "opt third.hlo --passes fast-math --check";
  Hlojit(check);
  EXPECT_THAT(Read("stderr"), HasSubstr("'fast-math' changes values on purpose; give --rtol"));
  Hlojit(check + " --rtol 1e-6");
  EXPECT_THAT(Hlojit(check + " --rtol 1e-9", 1), HasSubstr("by more than the tolerance"));
}

TEST_F(CommandLineTest, DumpsAndDraws) {
  for (const std::string command : {"run", "bench --seconds 0", "compile --emit asm"}) {
    fs::remove_all("dump");
    EXPECT_NE(Hlojit(command + " m.hlo --dump-dir dump"), "");
    EXPECT_THAT(Read("dump/plan.txt"), HasSubstr("stage y")) << command;
    EXPECT_THAT(Read("dump/module.ll"), HasSubstr("define ")) << command;
    EXPECT_THAT(Read("dump/index.html"), AllOf(HasSubstr("Buffer plan"), HasSubstr("Assembly")));
  }
  EXPECT_EQ(Hlojit("run dump/000-input.hlo --input positional.npz"), kDoubled);
  Hlojit("opt m.hlo --passes inline --dump-dir dump");
  EXPECT_THAT(Read("dump/index.html"), HasSubstr("inline"));
  EXPECT_FALSE(fs::exists("dump/module.ll"));
  EXPECT_THAT(Hlojit("compile m.hlo --emit graph"), StartsWith("digraph"));
}

TEST_F(CommandLineTest, ReplacesOnlyFilesThatItWrote) {
  const std::pair<std::string, std::string> kCommands[] = {
      {"compile m.hlo --emit object -o model.o", "model.h"},
      {"run m.hlo --dump-dir .", "index.html"},
      {"run m.hlo --dump-dir .", "module.s"},
      {"run m.hlo --dump-dir .", "000-input.hlo"}};
  for (const auto& [command, file] : kCommands) {
    Write(file, "mine");
    EXPECT_THAT(Hlojit(command, 1), AllOf(HasSubstr(file), HasSubstr("in the way")));
    EXPECT_EQ(Read(file), "mine");
    fs::remove(file);
    for (int time = 0; time < 2; ++time) Hlojit(command);
    EXPECT_TRUE(fs::exists(file));
  }
}

TEST_F(CommandLineTest, NeverCompilesOverItsInput) {
  const std::string module = Read("m.hlo");
  fs::create_symlink("m.hlo", "link.o");
  for (const std::string command :
       {"compile m.hlo --emit hlo -o m.hlo", "compile m.hlo --emit asm -o ./m.hlo",
        "compile m.hlo --emit object -o link.o", "compile - --emit hlo -o m.hlo <m.hlo",
        "precision m.hlo --html m.hlo"}) {
    EXPECT_THAT(Hlojit(command, 1), HasSubstr("this file is an input")) << command;
    EXPECT_EQ(Read("m.hlo"), module);
  }
}

TEST_F(CommandLineTest, FillsElidedConstantsWhenAsked) {
  Write("dump.hlo", "ENTRY e { c = f32[12] constant({...})  y = negate(c) }");
  EXPECT_THAT(Hlojit("run dump.hlo", 1), HasSubstr("--fill-constants"));
  const std::string filled = Hlojit("run dump.hlo --fill-constants --check");
  EXPECT_THAT(Read("stderr"), HasSubstr("made up the values of 1 constant with seed 0"));
  EXPECT_EQ(Hlojit("run dump.hlo --fill-constants --backend interpreter"), filled);
  EXPECT_NE(Hlojit("run dump.hlo --fill-constants --seed 1"), filled);
}

TEST_F(CommandLineTest, APlainSortPutsNansLastAndPassesItsCheck) {
  Write("sort.hlo", R"(ENTRY e { x = f32[5] constant({3, nan, 1, -nan, 2})
    y = sort(opt-barrier(x)), dimensions={0}, to_apply={
      a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT } })");
  EXPECT_THAT(Hlojit("run sort.hlo --check"), StartsWith("f32[5] {1, 2, 3, nan, "));
}

TEST_F(CommandLineTest, GivesDynamicResultsAtTheirTrueSize) {
  Write("first.hlo", R"(ENTRY e { x = f32[2,3] parameter(0)  n = s32[] parameter(1)
    y = set-dimension-size(x, n), dimensions={1} })");
  for (const std::string flags : {"--check", "--backend interpreter"}) {
    EXPECT_EQ(Hlojit("run first.hlo --input x.npy --input n=2 " + flags),
              "f32[2,2] {{1, 2}, {4, 5}}\n");
  }
}

TEST_F(CommandLineTest, PassesOverStringsInAnArchive) {
  EXPECT_EQ(Hlojit("run m.hlo --input with_strings.npz"), kDoubled);
  Write("wants_strings.hlo", "ENTRY e { labels = f32[2] parameter(0) }");
  EXPECT_THAT(Hlojit("run wants_strings.hlo --input with_strings.npz", 1),
              AllOf(HasSubstr("labels"), HasSubstr("not a number type")));
}

TEST_F(CommandLineTest, TakesParametersThatHaveNoName) {
  Hlojit("opt m.hlo --passes inline -o m.pb");
  // The same length, as an unknown field in place of each name.
  Write("m.pb", absl::StrReplaceAll(Read("m.pb"),
                                    {{"\x0A\x01x", "\x22\x01x"}, {"\x0A\x01n", "\x22\x01n"}}));
  EXPECT_EQ(Hlojit("run m.pb --input x.npy --input n.npy"), kDoubled);
  EXPECT_THAT(Hlojit("run m.pb --input n.npy --input n.npy", 1), HasSubstr("parameter 0 "));
}

TEST_F(CommandLineTest, Shrinks) {
  EXPECT_THAT(Hlojit("shrink m.hlo --script '! grep -q add'"),
              ContainsRegex("main \\{\n  x = f32.1,1. parameter.0.\n  ROOT y = [^\n]*\n\\}"));
  EXPECT_THAT(Hlojit("shrink m.hlo", 1), HasSubstr("the JIT and the evaluator agree"));
  EXPECT_THAT(Hlojit("shrink m.hlo --passes cse", 1), HasSubstr("nothing to shrink"));
  EXPECT_THAT(Hlojit("shrink m.hlo --passes no-such-pass", 1), HasSubstr("no-such-pass"));
  EXPECT_THAT(Hlojit("shrink m.hlo --script true", 1), HasSubstr("exits with 0"));
  EXPECT_THAT(Hlojit("shrink m.hlo --script ./missing.sh", 1), HasSubstr("cannot run"));
}

TEST_F(CommandLineTest, ShrinkingDropsHintsAboutTheOldSignature) {
  Write("m.hlo", R"(HloModule m, entry_computation_layout={(f32[9]{0})->f32[9]{0}}
    ENTRY main { x = f32[9] parameter(0) ROOT y = f32[9] add(x, x) })");
  EXPECT_THAT(Hlojit("shrink m.hlo --script '! grep -q add'"), StartsWith("HloModule m\n"));
}

TEST_F(CommandLineTest, MakesInputsFromTheSeed) {
  const std::string first = Hlojit("run m.hlo --backend interpreter --seed 1");
  EXPECT_THAT(Read("stderr"), HasSubstr("random inputs with seed 1"));
  EXPECT_EQ(Hlojit("run m.hlo --backend interpreter --seed 1"), first);
  EXPECT_NE(Hlojit("run m.hlo --backend interpreter --seed 2"), first);
}

TEST_F(CommandLineTest, WritesResultsThatItReadsBack) {
  const std::string run = "run m.hlo --backend interpreter ";
  EXPECT_EQ(Hlojit(run + "--input named.npz --output-dir a/b"), "");
  EXPECT_EQ(Read("a/b/0.npy"), Read("x_doubled.npy"));
  EXPECT_EQ(Read("a/b/1.npy"), Read("n.npy"));
  for (const char* file : {"y.npz", "y.safetensors"}) {
    EXPECT_EQ(Hlojit(run + "--input named.npz --output " + file), "");
    EXPECT_EQ(Hlojit(run + "--input " + file), "f32[2,3] {{4, 8, 12}, {16, 20, 24}}\ns32[] 7\n");
  }
}

TEST_F(CommandLineTest, PointsOutResultsOfAnEarlierRun) {
  Hlojit("run m.hlo --backend interpreter --input positional.npz --output-dir out");
  EXPECT_EQ(Read("stderr"), "");
  Write("out/2.npy", "earlier");
  Hlojit("run m.hlo --backend interpreter --output-dir out");
  EXPECT_THAT(Read("stderr"), HasSubstr("out/2.npy and any files numbered higher are not from"));
  EXPECT_EQ(Read("out/2.npy"), "earlier");
}

TEST_F(CommandLineTest, SaysThatACheckPassedOnlyIfPassesRan) {
  Hlojit("opt m.hlo --check");
  EXPECT_THAT(Read("stderr"), StartsWith("note: no pass is named"));
  for (const std::string command :
       {"opt --passes cse", "compile --emit hlo --cpu native", "compile --emit asm --cpu native"}) {
    Hlojit(command + " m.hlo --check");
    EXPECT_THAT(Read("stderr"), StartsWith("note: check passed")) << command;
  }
}

TEST_F(CommandLineTest, AFailedWriteReplacesNothing) {
  fs::create_directories("out/1.npy");
  Write("out/0.npy", "earlier");
  EXPECT_THAT(Hlojit("run m.hlo --backend interpreter --output-dir out", 1),
              HasSubstr("out/1.npy: error: cannot write: Is a directory"));
  EXPECT_EQ(Read("out/0.npy"), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator("out"), {}), 2);
}

TEST_F(CommandLineTest, ConvertsThroughALinkAndKeepsPermissions) {
  Write("target.pb", "");
  fs::permissions("target.pb", fs::perms::owner_all);
  fs::create_symlink("target.pb", "m.pb");
  Hlojit("opt m.hlo -o m.pb");
  EXPECT_TRUE(fs::is_symlink("m.pb"));
  EXPECT_EQ(fs::status("target.pb").permissions(), fs::perms::owner_all);
  EXPECT_EQ(Hlojit("run target.pb --backend interpreter --input positional.npz"), kDoubled);
}

TEST_F(CommandLineTest, CheckFailsWhereTheResultDiffers) {
  Write("m.hlo", "ENTRY main { x = f32[] parameter(0) ROOT y = f32[] multiply(x, x) }");
  Hlojit("run m.hlo --input x=1e-20 --check");
  EXPECT_THAT(Hlojit("run m.hlo --input x=1e-20 --check --flush-subnormals -o y.npy", 1),
              StartsWith("m.hlo: error: check failed"));
  EXPECT_FALSE(fs::exists("y.npy"));
}

TEST_F(CommandLineTest, ShowsEachForm) {
  EXPECT_THAT(Hlojit("opt m.hlo --passes cse,dce"), HasSubstr(" add("));
  EXPECT_THAT(Hlojit("compile m.hlo --emit hlo"), HasSubstr("ENTRY"));
  EXPECT_THAT(Hlojit("compile m.hlo --emit llvm"), HasSubstr("fadd"));
  EXPECT_THAT(Hlojit("compile m.hlo --emit asm"), HasSubstr(".text"));
  EXPECT_NE(Hlojit("compile m.hlo --emit buffers"), "");
}

TEST_F(CommandLineTest, Benchmarks) {
  Write("m.hlo", "ENTRY main {\nx = f32[9999] parameter(0)\nROOT y = f32[9999] add(x, x)\n}");
  EXPECT_THAT(Hlojit("bench m.hlo --seconds 0 --json"),
              AllOf(ContainsRegex(R"(^\{.*"compile_seconds":[0-9])"),
                    ContainsRegex(R"("run_seconds":[0-9])"), HasSubstr(R"("temp_bytes":)")));
  EXPECT_THAT(Hlojit("bench m.hlo --seconds 0 --profile"),
              AllOf(ContainsRegex("GB/s +m.hlo:"), HasSubstr("compile stage")));
}

TEST_F(CommandLineTest, RefusesBadInputWithStatus1) {
  Write("bad.hlo", "ENTRY main {\n  x = f32[] ad()\n}");
  Write("huge.hlo", "ENTRY main { x = f32[1000000,1000000,1000] parameter(0) }");
  Write("coloured.hlo", "\x1B[1mENTRY\x1B[0m main { x = f32[] parameter(0) }");
  Write("quoted.hlo", R"('HloModule m\n\nENTRY main {\n x = f32[] parameter(0)\n}')");
  Write("m.hlo.gz", "\x1F\x8B\x08\x08");
  Write("callback.hlo", R"(ENTRY main {
    x = () custom-call(), custom_call_target="xla_ffi_python_cpu_callback" })");
  const char* const cases[][2] = {
      {"opt coloured.hlo", "terminal's colour codes"},
      {"opt quoted.hlo", "the module is quoted"},
      {"opt m.hlo.gz", "gzip"},
      {"run callback.hlo", "without jax.debug.print"},
      {"run absent.hlo", "absent.hlo: error: cannot read: No such file or directory"},
      {"run .", ".: error: cannot read: Is a directory"},
      {"opt bad.hlo", "bad.hlo:2:13: error: "},
      {"opt - <bad.hlo", "<stdin>:2:13: error: "},
      {"opt m.hlo --passes no-such-pass", "no-such-pass"},
      {"opt m.hlo -o absent/m.hlo", "absent/m.hlo: error: cannot write: No such file"},
      {"opt m.hlo >&-", "<stdout>: error: cannot write"},
      {"run m.hlo --cpu no-such-cpu", "no-such-cpu"},
      {"run m.hlo --backend interpreter -o y.npy", "holds one array, but there are 2"},
      {"run huge.hlo", "huge.hlo:1:44: error: out of memory"},
  };
  for (const auto& [arguments, message] : cases)
    EXPECT_THAT(Hlojit(arguments, 1), HasSubstr(message));
}

TEST_F(CommandLineTest, RefusesWrongUsageWithStatus2) {
  const char* const cases[][2] = {
      {"", "hlojit [OPTIONS] [COMMAND]"},
      {"shrnk m.hlo", "unknown command 'shrnk'\nnote: did you mean 'shrink'?"},
      {"run m.hlo --inptu x.npy", "unknown flag '--inptu'\nnote: did you mean '--input'?"},
      {"run m.hlo --output-dir ''", "expected a folder"},
      {"opt m.hlo --input x.npy", "--check"},
      {"run", "MODULE"},
      {"run m.hlo x.npy", "unexpected argument 'x.npy'"},
      {"run m.hlo --backend gpu", "--backend"},
      {"run m.hlo --threads -1", "--threads"},
      {"run m.hlo --seed -1", "--seed"},
      {"run m.hlo --rtol 1", "--check"},
      {"run m.hlo --output y.csv", ".npz"},
      {"bench m.hlo --seconds nan", "--seconds"},
      {"compile m.hlo", "--emit"},
  };
  for (const auto& [arguments, message] : cases)
    EXPECT_THAT(Hlojit(arguments, 2), HasSubstr(message));
  for (const std::string command : {"run", "bench", "opt", "compile", "shrink"}) {
    EXPECT_THAT(Hlojit(command + " --help"), HasSubstr("Examples:\n  hlojit " + command));
  }
}

}  // namespace
}  // namespace hlojit
