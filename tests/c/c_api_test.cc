#include "hlojit/c_api.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace {

using testing::HasSubstr;
using Executable = std::unique_ptr<hlojit_executable, void (*)(hlojit_executable*)>;

constexpr std::string_view kDouble = "ENTRY e { x = f32[2] parameter(0)  y = add(x, x) }";
constexpr int64_t kTwo[] = {2};
constexpr hlojit_shape kPair = {HLOJIT_F32, 1, kTwo};

// "CODE: MESSAGE", or nothing.
std::string Take(hlojit_error* error) {
  if (error == nullptr) return "";
  std::string text = std::to_string(hlojit_error_code(error)) + ": " + hlojit_error_message(error);
  hlojit_error_free(error);
  return text;
}

Executable Compile(std::string_view text, const hlojit_compile_options* options = nullptr) {
  hlojit_executable* executable = nullptr;
  EXPECT_EQ(Take(hlojit_compile_text(text.data(), text.size(), options, &executable)), "");
  return {executable, hlojit_executable_free};
}

std::string RunInPlace(const Executable& executable, float* x, hlojit_shape shape = kPair) {
  const hlojit_input argument = {shape, x};
  const hlojit_output result = {kPair, x};
  return Take(hlojit_run(executable.get(), &argument, 1, &result, 1, nullptr));
}

TEST(CApiTest, PointsAtTheFaultInAModule) {
  const hlojit_compile_options options = {.size = sizeof options, .name = "mine.hlo"};
  const std::string_view text = "ENTRY e {\n x = f32[] parametre(0) }";
  hlojit_executable* executable = nullptr;
  EXPECT_THAT(Take(hlojit_compile_text(text.data(), text.size(), &options, &executable)),
              HasSubstr("mine.hlo:2:"));
  EXPECT_EQ(executable, nullptr);
  EXPECT_NE(Take(hlojit_compile_proto("\xff", 1, nullptr, &executable)), "");
  EXPECT_EQ(Take(hlojit_compile_text("", 0, nullptr, nullptr)), "3: `executable` is null");
}

TEST(CApiTest, SpecializesStableHlo) {
  const std::string_view text = R"(func.func @main(%x: tensor<?xf32> {tf.aliasing_output = 0})
      -> tensor<?xf32> { %y = stablehlo.add %x, %x : tensor<?xf32>  return %y : tensor<?xf32> })";
  const hlojit_compile_options options = {
      .size = sizeof options, .argument_shapes = &kPair, .argument_shape_count = 1};
  float x[] = {1, 2};
  EXPECT_EQ(RunInPlace(Compile(text, &options), x), "");
  EXPECT_THAT(x, testing::ElementsAre(2, 4));
  hlojit_executable* executable = nullptr;
  EXPECT_THAT(Take(hlojit_compile_proto(text.data(), text.size(), nullptr, &executable)),
              HasSubstr("needs the shapes"));
}

TEST(CApiTest, DonatesAndChecksShapes) {
  const hlojit_donation donation = {0, 0};
  const hlojit_compile_options options = {
      .size = sizeof options, .donations = &donation, .donation_count = 1};
  const Executable executable = Compile(kDouble, &options);
  EXPECT_EQ(hlojit_donor(executable.get(), 0), 0);
  EXPECT_EQ(hlojit_byte_size(hlojit_result_shape(executable.get(), 0)), 8);
  float x[] = {1, 2};
  EXPECT_EQ(RunInPlace(executable, x), "");
  EXPECT_EQ(RunInPlace(executable, x, {HLOJIT_S32, 1, kTwo}),
            "3: argument 0 (x): expected f32[2], found s32[2]");
  EXPECT_EQ(RunInPlace(executable, x, {99, 1, kTwo}), "3: argument 0: 99 is no element type");
  EXPECT_EQ(RunInPlace(Compile(kDouble), x), "3: result 0 overlaps argument 0");
  EXPECT_THAT(x, testing::ElementsAre(2, 4));
}

TEST(CApiTest, TakesOptionsOfOlderAndNewerReleases) {
  struct {
    hlojit_compile_options known;
    int64_t later;
  } options = {{.size = offsetof(hlojit_compile_options, cpu), .cpu = "is not read"}, 0};
  EXPECT_NE(Compile(kDouble, &options.known), nullptr);
  options = {{.size = sizeof options}, 0};
  EXPECT_NE(Compile(kDouble, &options.known), nullptr);
  options.later = 1;
  hlojit_executable* executable = nullptr;
  EXPECT_THAT(
      Take(hlojit_compile_text(kDouble.data(), kDouble.size(), &options.known, &executable)),
      HasSubstr("later release"));
}

TEST(CApiTest, CallsTheHostAfterSavingAndLoading) {
  const auto scale = [](void* factor, const hlojit_frame* frame) -> const char* {
    const float x = *static_cast<const float*>(hlojit_frame_operand(frame, 0).data);
    *static_cast<float*>(hlojit_frame_result(frame, 0).data) = x * *static_cast<float*>(factor);
    return x < 0 ? "negative" : nullptr;
  };
  float factor = 3;
  const hlojit_custom_call custom = {"scale", scale, &factor};
  const hlojit_compile_options options = {
      .size = sizeof options, .custom_calls = &custom, .custom_call_count = 1};
  void* bytes = nullptr;
  size_t size = 0;
  const Executable original = Compile(
      R"(ENTRY e { x = f32[] parameter(0)  y = f32[] custom-call(x), custom_call_target="scale" })",
      &options);
  ASSERT_EQ(Take(hlojit_save(original.get(), &bytes, &size)), "");
  hlojit_executable* loaded = nullptr;
  EXPECT_THAT(Take(hlojit_load(bytes, size - 1, &options, &loaded)), HasSubstr("15: "));
  EXPECT_THAT(Take(hlojit_load(bytes, size, nullptr, &loaded)), HasSubstr("5: "));
  ASSERT_EQ(Take(hlojit_load(bytes, size, &options, &loaded)), "");
  hlojit_bytes_free(bytes);

  hlojit_call* call = nullptr;
  ASSERT_EQ(Take(hlojit_prepare(loaded, nullptr, &call)), "");
  hlojit_executable_free(loaded);
  float x = 2, y = 0;
  const void* argument = &x;
  void* result = &y;
  EXPECT_EQ(Take(hlojit_call_run(call, &argument, &result)), "");
  EXPECT_EQ(y, 6);
  x = -1;
  EXPECT_EQ(Take(hlojit_call_run(call, &argument, &result)), "2: custom call \"scale\": negative");
  hlojit_call_free(call);
}

TEST(CApiTest, RunsOnTheHostsPool) {
  const Executable executable = Compile("ENTRY e { x = f32[1000000] parameter(0)  y = sqrt(x) }");
  int tasks = 0;
  const auto count_tasks = [](void* tasks, int count, void (*task)(void*, int), void* state) {
    *static_cast<int*>(tasks) += count;
    for (int i = 0; i < count; ++i) task(state, i);
  };
  const hlojit_run_options options = {
      .size = sizeof options, .threads = 3, .parallel_for = count_tasks, .pool = &tasks};
  std::vector<float> x(1000000, 4), y(x.size());
  const hlojit_input argument = {hlojit_argument_shape(executable.get(), 0), x.data()};
  const hlojit_output result = {argument.shape, y.data()};
  EXPECT_EQ(Take(hlojit_run(executable.get(), &argument, 1, &result, 1, &options)), "");
  EXPECT_EQ(tasks, 3);
  EXPECT_TRUE(y == std::vector<float>(x.size(), 2));
}

TEST(CApiTest, ADynamicResultIsFollowedByItsSizes) {
  EXPECT_FALSE(hlojit_has_dynamic_results(Compile(kDouble).get()));
  const Executable first = Compile(R"(ENTRY e { n = s32[] parameter(0)
    y = set-dimension-size(f32[2] constant({3, 4}), n), dimensions={0} })");
  ASSERT_TRUE(hlojit_has_dynamic_results(first.get()));
  ASSERT_EQ(hlojit_result_count(first.get()), 2);
  const int32_t n = 1;
  float y[2] = {};
  int32_t size = 0;
  const hlojit_input argument = {{HLOJIT_S32, 0, nullptr}, &n};
  const hlojit_output results[] = {{kPair, y}, {hlojit_result_shape(first.get(), 1), &size}};
  EXPECT_EQ(Take(hlojit_run(first.get(), &argument, 1, results, 2, nullptr)), "");
  EXPECT_EQ(size, 1);
  EXPECT_EQ(y[0], 3);
}

}  // namespace
