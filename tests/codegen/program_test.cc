// What planning promises that no single dump shows. tests/files has the rest.
#include "absl/strings/substitute.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/tests/codegen/compiled_module.h"

namespace hlojit {
namespace {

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

TEST(ProgramTest, UnrolledUpdatesShareOneFunction) {
  std::string text = "ENTRY main { x0 = f32[100,40] parameter(0)  zero = s32[] constant(0)\n";
  for (int i = 1; i < 100; ++i) {
    absl::StrAppend(&text, absl::Substitute(R"(
      above$0 = f32[1,40] slice(x$1), slice={[$1:$0], [0:40]}
      own$0 = f32[1,40] slice(x$1), slice={[$0:$2], [0:40]}
      x$0 = dynamic-update-slice(x$1, subtract(above$0, own$0), s32[] constant($0), zero))",
                                            i, i - 1, i + 1));
  }
  const CompiledModule compiled(text + "}");
  EXPECT_EQ(compiled.CountInListings("define void @stage"), 2);  // The first reads the argument.
  compiled.ExpectEvaluatorsResults();
}

TEST(ProgramTest, AConstantMayBeBuiltFromAShapeWithALayout) {
  Shape shape(ElementType::kC64, {2, 3});
  shape.set_layout({0, 1});
  Module module;
  module.set_entry(module.AddComputation("main"));
  Builder b(*module.entry());
  b.Finish(b.Negate(b.Constant(Literal(shape))));
  EXPECT_EQ(Compile(module).status(), absl::OkStatus());
}

TEST(ProgramTest, OnlyThreadsThatCanWorkGetAWorkspace) {
  const auto scratch = [](absl::string_view dims, int threads) {
    const CompiledModule compiled(absl::StrCat("ENTRY main { x = f32[", dims, R"(] parameter(0)
      y = sort(tanh(x)), dimensions={1}, to_apply={
        a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT } })"));
    return compiled.executable().Prepare({.threads = threads}).value().scratch_bytes();
  };
  // Rows this short are each sorted by one thread.
  EXPECT_EQ(scratch("1,8000", 64), scratch("1,8000", 1));
  EXPECT_EQ(scratch("3,8000", 64), scratch("3,8000", 3));
  EXPECT_GT(scratch("3,8000", 3), scratch("3,8000", 1));
}

// The fuzzer does this too, but most of its sums are exact in any order.
TEST(ProgramTest, TheMachineModelChangesThePlanAndNoBit) {
  const Module module = ParseModule(R"(
    add { x = f32[] parameter(0)  y = f32[] parameter(1)  z = add(x, y) }
    ENTRY main {
      x = f32[96,700] parameter(0)  w = f32[700,90] parameter(1)  zero = f32[] constant(0)
      d = f32[96,90] dot(tanh(x), w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      rows = reduce(exponential(d), zero), dimensions={1}, to_apply=add
      columns = reduce(x, zero), dimensions={0}, to_apply=add
      all = reduce(sine(x), zero), dimensions={0,1}, to_apply=add
      y = tuple(rows, columns, all) })")
                            .value();
  const std::vector<Literal> arguments = MakeInputs(module, 1, InputKind::kOrdinary);
  std::vector<std::string> plans;
  const CompileOptions options{.dump = [&](absl::string_view form, const std::string& text) {
    if (form == "plan") plans.push_back(text);
  }};
  CompileJob job = CheckInputs(module, options).value();
  const std::vector<Literal> usual = Compile(job).value().Run(arguments).value();
  for (const MachineModel& machine :
       {MachineModel{.block_bytes = 256, .thread_nanoseconds = 1, .block_nanoseconds = 1},
        MachineModel{.cycles_per_nanosecond = 300, .many_blocks = 1, .max_stages_per_kernel = 1}}) {
    job.target.machine = machine;
    EXPECT_TRUE(Compile(job).value().Run(arguments, {.threads = 3}).value() == usual);
    EXPECT_NE(plans.back(), plans.front());
  }
}

}  // namespace
}  // namespace hlojit
