// Times that should grow in proportion to their argument, or more slowly.
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "benchmark/benchmark.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/parser.h"

namespace hlojit {
namespace {

// Each step reads one row of a large buffer and updates the next.
void RunScan(benchmark::State& state) {
  const Module module = ParseModule(absl::StrReplaceAll(R"(
    test { s = (s32[], f32[#,64]) parameter(0)  i = get-tuple-element(s), index=0
           go = compare(i, s32[] constant(#)), direction=LT }
    step { s = (s32[], f32[#,64]) parameter(0)  zero = s32[] constant(0)
           i = get-tuple-element(s), index=0  rows = get-tuple-element(s), index=1
           row = f32[1,64] dynamic-slice(rows, i, zero), dynamic_slice_sizes={1,64}
           next = add(i, s32[] constant(1))
           t = tuple(next, f32[#,64] dynamic-update-slice(rows, cosine(row), next, zero)) }
    ENTRY main { rows = f32[#,64] parameter(0)
                 y = while(tuple(s32[] constant(0), rows)), condition=test, body=step })",
                                                        {{"#", absl::StrCat(state.range(0))}}))
                            .value();
  const Executable executable = Compile(module).value();
  const Literal rows(executable.argument_shapes()[0]);
  Literal count(executable.result_shapes()[0]);
  Literal result(executable.result_shapes()[1]);
  PreparedCall call = executable.Prepare().value();
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(
        call.Run({rows.data()}, {count.mutable_data(), result.mutable_data()}));
  }
}
BENCHMARK(RunScan)->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond)->UseRealTime();

void TimeCompile(benchmark::State& state, const std::string& text) {
  const Module module = ParseModule(text).value();
  while (state.KeepRunning()) benchmark::DoNotOptimize(Compile(module).value());
}

// No two parts of the chain are alike, so all of it has to be compiled.
void CompileChain(benchmark::State& state, absl::string_view shape) {
  std::string text =
      absl::StrCat("ENTRY main { x0 = ", shape, " parameter(0) x1 = ", shape, " parameter(1)\n");
  uint32_t random = 1;
  for (int64_t i = 2; i < state.range(0); ++i) {
    random = random * 1664525 + 1013904223;
    constexpr const char* kOps[] = {"add", "multiply", "subtract"};
    absl::StrAppend(&text, "x", i, " = ", kOps[(random >> 16) % 3], "(x", i - 1, ", x",
                    (random >> 30) == 0 ? 0 : i - 2, ")\n");
  }
  TimeCompile(state, text + "}");
}
BENCHMARK_CAPTURE(CompileChain, scalars, "f32[]")
    ->Arg(10000)
    ->Arg(100000)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK_CAPTURE(CompileChain, arrays, "f32[1000]")
    ->Arg(10000)
    ->Arg(100000)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

}  // namespace
}  // namespace hlojit
