#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "hlojit/tests/passes/lowering_harness.h"

namespace hlojit {
namespace {

using Words = std::vector<uint64_t>;

Words BitsOf(const Literal& literal) {
  Words words;
  for (int64_t i = 0; i < literal.shape().element_count(); ++i) words.push_back(literal.Bits(i));
  return words;
}

Literal Result(const std::string& text, const std::vector<Literal>& arguments = {},
               uint64_t seed = 0) {
  const absl::StatusOr<Literal> result = LowerAndEvaluate(text, arguments, seed);
  EXPECT_TRUE(result.ok()) << result.status();
  return result.value();
}

struct Generated {
  Words state, data;
};

Generated Generate(const char* algorithm, const Words& state, const char* shape) {
  Literal argument(Shape(ElementType::kU64, {std::ssize(state)}));
  for (size_t i = 0; i < state.size(); ++i) argument.SetBits(i, state[i]);
  const Literal result = Result(absl::Substitute("e { s = u64[$0] parameter(0) r = (u64[$0], $1) "
                                                 "rng-bit-generator(s), algorithm=rng_$2 }",
                                                 state.size(), shape, algorithm),
                                {argument});
  return {BitsOf(result.elements()[0]), BitsOf(result.elements()[1])};
}

constexpr uint64_t kMax = ~uint64_t{0};

TEST(RandomBitsTest, MatchesKnownValues) {
  const struct {
    const char* algorithm;
    Words state;
    const char* shape;
    Words data, next;
  } cases[] = {
      // What XLA gives.
      {"three_fry", {1, 2}, "u32[3]", {0x0296E954, 0x802FD53B, 0xED3492D3}, {1, 4}},
      {"philox", {1, 2}, "u32[3]", {0x7D34A749, 0xA9B8BBE8, 0x7BA423D7}, {1, 3}},
      {"default", {1, 2, 3}, "f32[3]", {0xF045E74A, 0x517630E6, 0x1D8AF405}, {1, 3, 3}},
      {"philox", {1, 2}, "s8[3]", {0x49, 0xE8, 0xD7}, {1, 3}},
      {"philox", {1, 2}, "u64[]", {0xA9B8BBE87D34A749}, {1, 3}},
      {"three_fry", {1, 2}, "u64[1]", {0x802FD53B0296E954}, {1, 3}},
      {"three_fry", {1, 2}, "u32[0]", {}, {1, 2}},
      // Random123's known answers.
      {"three_fry", {kMax, kMax}, "u32[2]", {0x1CB996FC, 0xBB002BE7}, {kMax, 0}},
      {"philox", {0, 0, 0}, "u32[4]", {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}, {0, 1, 0}},
  };
  for (const auto& c : cases) {
    const Generated result = Generate(c.algorithm, c.state, c.shape);
    EXPECT_EQ(result.data, c.data) << c.algorithm << " " << c.shape;
    EXPECT_EQ(result.state, c.next) << c.algorithm << " " << c.shape;
  }
}

TEST(RandomBitsTest, CarriesWithinACallAsBetweenCalls) {
  for (const Words& state : {Words{5, 0xFFFFFFFF, 7}, {5, kMax, 7}, {5, kMax, 0xFFFFFFFF}}) {
    Generated first = Generate("philox", state, "u32[4]");
    for (uint64_t word : Generate("philox", first.state, "u32[4]").data) first.data.push_back(word);
    EXPECT_EQ(Generate("philox", state, "u32[8]").data, first.data);
  }
}

TEST(RandomBitsTest, ThreefryPairsAlongTheFirstEvenOrLargestDimension) {
  const Words w = Generate("three_fry", {1, 2}, "u32[12]").data;
  EXPECT_EQ(Generate("three_fry", {1, 2}, "u32[2,3]").data,
            (Words{w[0], w[2], w[4], w[1], w[3], w[5]}));
  EXPECT_EQ(Generate("three_fry", {1, 2}, "u32[3,3]").data,
            (Words{w[0], w[2], w[4], w[1], w[3], w[5], w[6], w[8], w[10]}));
}

TEST(RngTest, DistributionsHaveTheirRangeAndMoments) {
  constexpr int kCount = 2000;
  const struct {
    const char *type, *distribution;
    double first, second, mean, deviation;
  } cases[] = {
      {"f32", "uniform", -1, 3, 1, 4 / std::sqrt(12)},
      {"bf16", "uniform", 0, 1, 0.5, 1 / std::sqrt(12)},
      {"s8", "uniform", -100, 100, -0.5, 200 / std::sqrt(12)},
      {"f64", "normal", 5, 2, 5, 2},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.type);
    const Literal draws = Result(absl::Substitute(
        "e { r = $0[$4] rng($0[] constant($1), $0[] constant($2)), distribution=rng_$3 }", c.type,
        c.first, c.second, c.distribution, kCount));
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kCount; ++i) {
      const double x = draws.Number(i);
      ASSERT_TRUE(std::string(c.distribution) == "normal" || (c.first <= x && x < c.second)) << x;
      sum += x;
      squares += (x - c.mean) * (x - c.mean);
    }
    const double tolerance = 4 * c.deviation / std::sqrt(kCount);
    EXPECT_NEAR(sum / kCount, c.mean, tolerance);
    EXPECT_NEAR(std::sqrt(squares / kCount), c.deviation, tolerance);
  }
}

TEST(RngTest, EachDrawInALoopOrBranchIsNewAndFollowsTheSeed) {
  const std::string text = R"(
    draw { p = f64[] parameter(0) r = f64[] rng(p, f64[] constant(1)), distribution=rng_uniform }
    ENTRY e {
      r = map(f64[6] constant({0,0,0,0,0,0})), to_apply={
        p = f64[] parameter(0)
        r = conditional(pred[] constant(true), p, p), true_computation=draw, false_computation=draw
      }
    })";
  const Words draws = BitsOf(Result(text, {}, 1));
  EXPECT_EQ(BitsOf(Result(text, {}, 1)), draws);
  std::set<uint64_t> distinct(draws.begin(), draws.end());
  for (uint64_t draw : BitsOf(Result(text, {}, 2))) distinct.insert(draw);
  EXPECT_EQ(distinct.size(), 12);
}

TEST(RngTest, TheStateMovesInAConditionAndWhereItsValueIsUnused) {
  const Literal state = Result(R"(e {
    w = while(s32[] constant(0)), condition={
      i = s32[] parameter(0)
      unused = u64[2] rng-get-and-update-state(), delta=100
      r = compare(i, s32[] constant(3)), direction=LT
    }, body={
      i = s32[] parameter(0)
      unused = u64[2] rng-get-and-update-state(), delta=1
      r = add(i, s32[] constant(1))
    }
    r = u64[2] rng-get-and-update-state(), delta=5
  })",
                               {}, 42);
  EXPECT_EQ(BitsOf(state), (Words{403, 42}));
}

}  // namespace
}  // namespace hlojit
