// The call machinery alone, around entry functions that are written in C++.
#include "hlojit/runtime/executable.h"

#include <gtest/gtest.h>

#include <cfenv>
#include <memory>

#include "hlojit/runtime/compiled_program.h"
#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

const Shape kScalar(ElementType::kF32);

CompiledProgram Multiply() {
  const EntryFunction entry = [](const void* const* in, void* const* out, void*, RunContext*) {
    *static_cast<float*>(out[0]) =
        *static_cast<const float*>(in[0]) * *static_cast<const float*>(in[1]);
    return RunStatus::kOk;
  };
  return {.entry = entry,
          .argument_shapes = {kScalar, kScalar},
          .argument_names = {"x", "y"},
          .result_shapes = {kScalar}};
}

Executable Wrap(const CompiledProgram& program) {
  return Executable(std::make_shared<CompiledProgram>(program));
}

float Call(const CompiledProgram& program, float x, float y) {
  float z = -1;
  EXPECT_TRUE(Wrap(program).Run({{kScalar, &x}, {kScalar, &y}}, {{kScalar, &z}}).ok());
  return z;
}

TEST(ExecutableTest, NamesEachMismatchAndRunsNothing) {
  const Executable executable = Wrap(Multiply());
  const float x[2] = {2, 2};
  float z = -1;
  const ArrayView good = {kScalar, x};
  const auto error = [&](ArrayView y, const Shape& result = kScalar) {
    return std::string(executable.Run({good, std::move(y)}, {{result, &z}}).message());
  };
  EXPECT_EQ(error({Shape(ElementType::kF32, {2}), x}),
            "argument 1 (y): expected f32[], found f32[2]");
  EXPECT_EQ(error({kScalar, nullptr}), "argument 1 (y): its data is null");
  EXPECT_EQ(error({kScalar, reinterpret_cast<const char*>(x) + 1}),
            "argument 1 (y): its data is not aligned to 4 bytes");
  EXPECT_EQ(error(good, Shape(ElementType::kS32)), "result 0: expected f32[], found s32[]");
  EXPECT_EQ(executable.Run({good}, {{kScalar, &z}}).message(),
            "wrong number of arguments: expected 2, found 1");
  EXPECT_EQ(executable.Prepare()->Run({x, x}, {}).message(),
            "wrong number of results: expected 1, found 0");
  EXPECT_EQ(z, -1);
}

TEST(ExecutableTest, RefusesAResultThatOverlapsAnotherBuffer) {
  const Shape pair(ElementType::kF32, {2});
  CompiledProgram program = Multiply();
  program.argument_shapes = program.result_shapes = {pair, pair};
  float memory[8] = {};
  const auto error = [&](int x, int y, int first, int second) {
    const absl::Status status =
        Wrap(program).Run({{pair, memory + x}, {pair, memory + y}},
                          {{pair, memory + first}, {pair, memory + second}});
    return std::string(status.message());
  };
  EXPECT_EQ(error(0, 1, 3, 5), "");
  EXPECT_EQ(error(0, 2, 6, 2), "result 1 overlaps argument 1");
  EXPECT_EQ(error(1, 4, 0, 6), "result 0 overlaps argument 0");
  EXPECT_EQ(error(0, 0, 2, 3), "result 1 overlaps result 0");
}

TEST(ExecutableTest, RoundsToNearestAndRestoresTheCallersMode) {
  std::fesetround(FE_UPWARD);
  const float square = Call(Multiply(), 0x1.000002p0f, 0x1.000002p0f);
  const volatile float tiny = 0x1p-30f;
  const volatile float sum = 1 + tiny;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(square, 0x1.000004p0f);
  EXPECT_EQ(sum, 0x1.000002p0f);
}

TEST(ExecutableTest, FlushesSubnormalsOnlyIfAsked) {
  CompiledProgram flushing = Multiply();
  flushing.flushes_subnormals = true;
  EXPECT_EQ(Call(flushing, 0x1p-126f, 0.5f), 0);
  EXPECT_EQ(Call(flushing, 0x1p-127f, 4), 0);
  EXPECT_EQ(Call(Multiply(), 0x1p-126f, 0.5f), 0x1p-127f);
}

TEST(ExecutableTest, HasAWorkspaceForEachThread) {
  CompiledProgram program = {.arena_bytes = 640, .workspace = {{.threads = 100, .bytes = 64}}};
  EXPECT_EQ(Wrap(program).Prepare({.threads = 7})->scratch_bytes(), 640 + 64);
  program.uses_threads = true;
  EXPECT_EQ(Wrap(program).Prepare({.threads = 7})->scratch_bytes(), 640 + 7 * 64);
  ForkJoinPool pool(3);
  EXPECT_EQ(Wrap(program).Prepare({.pool = &pool})->scratch_bytes(), 640 + 3 * 64);
}

TEST(ExecutableTest, ReportsFailures) {
  EXPECT_EQ(Wrap({.arena_bytes = int64_t{1} << 60}).Prepare().status().code(),
            absl::StatusCode::kResourceExhausted);
  const EntryFunction entry = [](const void* const*, void* const*, void*, RunContext* context) {
    if (context->cancel != nullptr) return RunStatus::kCancelled;
    context->failure = "no luck";
    return RunStatus::kFailed;
  };
  EXPECT_EQ(Wrap({.entry = entry}).Prepare()->Run({}, {}).message(), "no luck");
  const std::atomic<int32_t> cancel = 1;
  EXPECT_EQ(Wrap({.entry = entry}).Prepare({.cancel = &cancel})->Run({}, {}).code(),
            absl::StatusCode::kCancelled);
}

}  // namespace
}  // namespace hlojit
