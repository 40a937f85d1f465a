// The fixed costs of running: a call into compiled code, and a fork and join of the thread pool.
#include <benchmark/benchmark.h>

#include <atomic>

#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

Executable CompileScalarAdd() {
  const char* text = R"(ENTRY main {
    x = f32[] parameter(0)
    y = f32[] parameter(1)
    ROOT z = f32[] add(x, y)
  })";
  return Compile(ParseModule(text).value()).value();
}

void PreparedScalarAdd(benchmark::State& state) {
  PreparedCall call = CompileScalarAdd().Prepare().value();
  const float x = 1, y = 2;
  float z = 0;
  while (state.KeepRunning()) benchmark::DoNotOptimize(call.Run({&x, &y}, {&z}).ok());
  if (z != 3) state.SkipWithError("wrong sum");
}
BENCHMARK(PreparedScalarAdd);

void CheckedScalarAdd(benchmark::State& state) {
  const Executable executable = CompileScalarAdd();
  const Shape scalar(ElementType::kF32);
  const float x = 1, y = 2;
  float z = 0;
  const ArrayView arguments[] = {{scalar, &x}, {scalar, &y}};
  const MutableArrayView results[] = {{scalar, &z}};
  while (state.KeepRunning()) benchmark::DoNotOptimize(executable.Run(arguments, results).ok());
  if (z != 3) state.SkipWithError("wrong sum");
}
BENCHMARK(CheckedScalarAdd);

// The tasks wait for each other, so that every worker has to wake and take part.
void ForkAndJoin(benchmark::State& state) {
  ThreadPool& pool = DefaultThreadPool();
  const auto meet = [](void* counter, int) {
    auto& absent = *static_cast<std::atomic<int>*>(counter);
    --absent;
    while (absent > 0) {
    }
  };
  while (state.KeepRunning()) {
    std::atomic<int> absent = pool.thread_count();
    pool.Run(pool.thread_count(), meet, &absent);
  }
}
BENCHMARK(ForkAndJoin)->UseRealTime();

}  // namespace
}  // namespace hlojit
