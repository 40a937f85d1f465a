// What a C++ host relies on.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "hlojit/hlojit.h"

namespace hlojit {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<Executable> CompileText(const std::string& text,
                                       const CompileOptions& options = {}) {
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ParseModule(text));
  return Compile(module, options);
}

TEST(EmbeddingTest, TypedViewsNameAMismatch) {
  const Executable f = CompileText("ENTRY e { x = f32[2,3] parameter(0)  y = negate(x) }").value();
  std::vector<float> x(6, 1), y(6);
  EXPECT_EQ(f.Run({std::vector<double>(6)}, {y}).message(),
            "argument 0 (x): expected f32[2,3], found f64[6]");
  EXPECT_EQ(f.Run({{x.data(), {3, 2}}}, {y}).message(),
            "argument 0 (x): expected f32[2,3], found f32[3,2]");
  EXPECT_TRUE(f.Run({{x.data(), {2, 3}}}, {y}).ok());
  EXPECT_THAT(y, Each(-1));
}

TEST(EmbeddingTest, ADonatedArgumentIsUpdatedInPlaceOrLeftAlone) {
  // Neither a reversal nor an exchange can simply write over what it reads.
  for (const int size : {3, 100000}) {
    const Executable f =
        CompileText(
            absl::StrCat("HloModule m, input_output_alias={{0}: (0, {}), {1}: (1, {})}\n",
                         "ENTRY e { x = s32[", size, "] parameter(0)  y = s32[", size,
                         "] parameter(1)  r = reverse(y), dimensions={0}  t = tuple(r, x) }"))
            .value();
    ASSERT_EQ(f.donations().size(), 2);
    std::vector<int32_t> ascending(size), x(size, 7), a(size), b(size);
    std::iota(ascending.begin(), ascending.end(), 0);
    std::vector<int32_t> y = ascending;
    ASSERT_TRUE(f.Run({x, y}, {a, b}).ok());
    EXPECT_TRUE(y == ascending);
    EXPECT_TRUE(std::equal(a.begin(), a.end(), ascending.rbegin()));
    EXPECT_THAT(b, Each(7));
    ASSERT_TRUE(f.Run({x, y}, {x, y}).ok());
    EXPECT_TRUE(x == a && y == b);
  }
}

TEST(EmbeddingTest, RefusesADonationOfAnotherSize) {
  EXPECT_EQ(CompileText("ENTRY e { x = f32[4] parameter(0)  y = f64[4] convert(x) }",
                        {.donations = {{{0, 0}}}})
                .status()
                .code(),
            absl::StatusCode::kInvalidArgument);
}

constexpr char kTicks[] = R"(
  forever { n = s32[] parameter(0)  yes = pred[] constant(true) }
  tick {
    n = s32[] parameter(0)
    m = s32[] custom-call(n), custom_call_target="tick", backend_config="by one",
        custom_call_has_side_effect=true
  }
  ENTRY e { n = s32[] parameter(0)  m = while(n), condition=forever, body=tick })";

TEST(EmbeddingTest, ACustomCallSeesEachTripUntilTheLoopIsCancelled) {
  std::atomic<int32_t> cancel = 0;
  std::vector<int32_t> seen;
  CompileOptions options;
  options.custom_calls["tick"] = [&](const CustomCall& call) {
    EXPECT_EQ(call.config, "by one");
    seen.push_back(call.operands[0].As<int32_t>().value()[0]);
    call.results[0].As<int32_t>().value()[0] = seen.back() + 1;
    cancel = seen.size() == 3;
    return absl::OkStatus();
  };
  std::vector<int32_t> n = {5}, m = {0};
  EXPECT_EQ(CompileText(kTicks, options)->Run({n}, {m}, {.cancel = &cancel}).code(),
            absl::StatusCode::kCancelled);
  EXPECT_THAT(seen, ElementsAre(5, 6, 7));
}

TEST(EmbeddingTest, APausedLoopGoesOnWhereItWas) {
  const Executable plain = CompileText(R"(ENTRY e { n = s32[] parameter(0)
    m = while(n), body={ x = s32[] parameter(0)  y = add(x, x) },
        condition={ x = s32[] parameter(0)  p = compare(x, s32[] constant(100)), direction=LT } })")
                               .value();
  const Executable f =
      LoadExecutable(SaveExecutable(plain).value(), {.pausable_loops = true}).value();
  static int pauses = 0;
  const std::atomic<int32_t> cancel = 1;
  std::vector<int32_t> n = {1}, m = {0};
  EXPECT_EQ(f.Run({n}, {m}, {.cancel = &cancel, .should_stop = [] { return ++pauses < 0; }}),
            absl::OkStatus());
  EXPECT_EQ(m[0], 128);
  EXPECT_EQ(pauses, 7);
  EXPECT_TRUE(absl::IsCancelled(f.Run({n}, {m}, {.cancel = &cancel})));
}

TEST(EmbeddingTest, ACustomCallsAliasedResultStartsAsItsOperand) {
  CompileOptions options;
  options.custom_calls["bump_first"] = [](const CustomCall& call) {
    ++call.results[0].As<int32_t>().value()[0];
    return absl::OkStatus();
  };
  const std::string text = R"(ENTRY e { x = s32[2] parameter(0)
    y = s32[2] custom-call(x), custom_call_target="bump_first",
        output_to_operand_aliasing={{}: (0, {})} })";
  std::vector<int32_t> x = {5, 8}, y = {0, 0};
  EXPECT_EQ(CompileText(text, options)->Run({x}, {y}), absl::OkStatus());
  EXPECT_THAT(y, ElementsAre(6, 8));
  EXPECT_THAT(x, ElementsAre(5, 8));
}

TEST(EmbeddingTest, ACustomCallsExceptionEndsTheRun) {
  EXPECT_THAT(CompileText(kTicks).status().message(), HasSubstr("unknown custom-call target"));
  CompileOptions options;
  options.custom_calls["tick"] = [](const CustomCall&) -> absl::Status {
    throw std::runtime_error("out of ticks");
  };
  std::vector<int32_t> n = {5}, m = {0};
  EXPECT_EQ(CompileText(kTicks, options)->Run({n}, {m}).message(),
            "custom call \"tick\": exception: out of ticks");
}

TEST(EmbeddingTest, ThreadsRunOneExecutableOnBuffersOfAnyAlignment) {
  constexpr int kSide = 200, kCount = kSide * kSide;
  const Executable f = CompileText(R"(ENTRY e {
    x = f32[200,200] parameter(0)
    y = f32[200,200] dot(add(x, x), x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  })")
                           .value();
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 4; ++t) {
    threads.emplace_back([&f, t] {
      std::vector<float> x(kCount + t, t), y(kCount + t);
      const absl::Span<float> result(&y[t], kCount);
      for (int i = 0; i < 20; ++i) EXPECT_TRUE(f.Run({absl::Span(&x[t], kCount)}, {result}).ok());
      EXPECT_THAT(result, Each(2 * kSide * t * t));
    });
  }
}

TEST(EmbeddingTest, TheHostsRoundingModeChangesNothingAndIsKept) {
  // A third is read from text, folded, and computed on each of several threads.
  constexpr char kThirds[] = R"(ENTRY e {
    x = f64[100000] parameter(0)
    threes = f64[100000] broadcast(f64[] constant(3)), dimensions={}
    t = tuple(f64[] constant(0.33333333333333333333), divide(f64[] constant(1), f64[] constant(3)),
              divide(x, threes))
  })";
  std::vector<double> x(100000, 1), read(1), folded(1), computed(x.size());
  std::fesetround(FE_UPWARD);
  const absl::Status status = CompileText(kThirds)->Run({x}, {read, folded, computed});
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  ASSERT_TRUE(status.ok()) << status;
  EXPECT_EQ(mode, FE_UPWARD);
  for (const auto& thirds : {read, folded, computed})
    EXPECT_THAT(thirds, Each(0x1.5555555555555p-2));
}

// Address space, rather than resident pages: code that is never freed need not be resident.
int64_t MappedBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

TEST(EmbeddingTest, DestroyingExecutablesLeavesMemoryFlat) {
  const auto churn = [](int count) {
    for (int i = 0; i < count; ++i) {
      std::vector<int32_t> x = {1}, y = {0};
      const std::string text =
          absl::StrCat("ENTRY e { x = s32[] parameter(0)  y = add(x, s32[] constant(", i, ")) }");
      ASSERT_TRUE(CompileText(text)->Run({x}, {y}).ok());
      ASSERT_EQ(y[0], i + 1);
    }
  };
  churn(100);
  const int64_t before = MappedBytes();
  churn(2000);
  // One page for each would be 8 MB.
  EXPECT_LT(MappedBytes() - before, 1 << 20);
}

}  // namespace
}  // namespace hlojit
