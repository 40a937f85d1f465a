// Compiled sorts and topk against the evaluator.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {
namespace {

// Many ties, long shared prefixes, both zeros, and any bits at all.
std::vector<Literal> Arguments(const Module& module) {
  std::mt19937_64 random(module.entry()->parameters().size());
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry()->parameters()) {
    Literal& x = arguments.emplace_back(parameter->shape());
    const int width = BitWidth(parameter->type());
    for (int64_t i = 0; i < x.shape().element_count(); ++i) {
      const uint64_t kinds[] = {random(), random() % 2 << (width - 1), random() % 300};
      x.SetBits(i, kinds[random() % 3] & ~uint64_t{0} >> (64 - width));
    }
  }
  return arguments;
}

void ExpectAgreement(const Module& module, const CompileOptions& options = {}) {
  const std::vector<Literal> arguments = Arguments(module);
  EXPECT_TRUE(Compile(module, options).value().Run(arguments).value() ==
              Interpret(module, arguments).value().Leaves());
}

// The comparator sees a and b of the first array, and c and d of the second.
Module SortModule(const char* type, const char* dims, const char* comparator) {
  return ParseModule(absl::Substitute(R"(
    before {
      a = $0[] parameter(0)  b = $0[] parameter(1)  c = s16[] parameter(2)  d = s16[] parameter(3)
      $2
    }
    ENTRY main {
      x = $0[$1] parameter(0)  y = s16[$1] parameter(1)
      ROOT z = sort(x, y), dimensions={1}, to_apply=before
    })",
                                      type, dims, comparator))
      .value();
}

struct SortCase {
  const char* type;
  const char* dims;
  const char* comparator;
  bool has_keys = true;
};

constexpr SortCase kSortCases[] = {
    {"f32", "2,1000", "r = compare(a, b), direction=LT, type=TOTALORDER"},
    {"f64", "1,700", "r = compare(a, b), direction=GT, type=TOTALORDER"},
    {"f32", "2,41,3", "r = compare(b, a), direction=LT"},
    {"bf16", "3,100", "r = compare(a, b), direction=LT"},
    // Batches of short rows, the last of them not full.
    {"f32", "19,3", "r = compare(a, b), direction=LT"},
    {"f64", "13,17", "r = compare(a, b), direction=GT"},
    {"s64", "16,150", "r = compare(a, b), direction=LT"},
    {"f64", "3,21,5", "r = compare(a, b), direction=LT"},
    {"u16", "8,600", "r = compare(a, b), direction=GT"},
    // Long rows, which threads share.
    {"f32", "2,25000", "r = compare(a, b), direction=LT"},
    {"u64", "1,21001", R"(less = compare(c, d), direction=LT  same = compare(c, d), direction=EQ
                          next = compare(a, b), direction=LT  r = or(less, and(same, next)))"},
    {"s64", "5,40", "r = compare(a, b), direction=LT"},
    {"s4", "2,64", "r = compare(a, b), direction=GT"},
    {"pred", "2,65", "r = compare(a, b), direction=GT"},
    {"u8", "4,1", "r = compare(c, d), direction=LT"},
    {"s32", "1,300", "p = abs(a)  q = abs(b)  r = compare(p, q), direction=LT"},
    {"s8", "2,200", R"(less = compare(a, b), direction=LT  same = compare(a, b), direction=EQ
                       next = compare(c, d), direction=GT  r = or(less, and(same, next)))"},
    // With a NaN this is no order at all, and the two back ends still agree.
    {"f32", "3,99", "p = compare(a, b), direction=GE  r = not(p)", /*has_keys=*/false},
    {"s32", "3,37", "p = compare(a, b), direction=GE  r = not(p)", /*has_keys=*/false},
};

TEST(SortTest, AgreesWithTheEvaluatorWithAndWithoutKeys) {
  for (const SortCase& c : kSortCases) {
    SCOPED_TRACE(absl::Substitute("$0[$1] $2", c.type, c.dims, c.comparator));
    Module module = SortModule(c.type, c.dims, c.comparator);
    ExpectAgreement(module);
    ExpectAgreement(module, {.pipeline = {.disabled_passes = {"sort-keys"}}});
    ASSERT_TRUE(OrderNansInSorts(module).ok() && MoveSortAxesLast(module).ok());
    EXPECT_EQ(ExtractSortKeys(module).value(), c.has_keys);
  }
}

TEST(SortTest, AgreesOnNarrowerVectors) {
  if (HostVectorUnit() < VectorUnit::kAvx2) GTEST_SKIP();
  for (const char* cpu : {"x86-64-v2", "x86-64-v3"}) {
    ExpectAgreement(SortModule("f64", "15,70", "r = compare(a, b), direction=LT"), {.cpu = cpu});
  }
}

TEST(SortTest, KeepsTiesInOrderWhereOnlyAnEndIsRead) {
  for (const char* use : {"slice(v), slice={[0:9], [0:3]}", "slice(v), slice={[190:200:3], [1:2]}",
                          "slice(w), slice={[2:40], [0:3]}"}) {
    ExpectAgreement(ParseModule(absl::Substitute(R"(
      before {
        a = s4[] parameter(0)  b = s4[] parameter(1)  c = s32[] parameter(2)  d = s32[] parameter(3)
        r = compare(a, b), direction=GT
      }
      ENTRY main {
        x = s4[200,3] parameter(0)  y = s32[200,3] parameter(1)
        z = sort(x, y), dimensions={0}, to_apply=before
        v = get-tuple-element(z), index=1
        w = reverse(v), dimensions={0}
        ROOT r = $0
      })",
                                                 use))
                        .value());
  }
}

TEST(SortTest, InconsistentComparatorsStillPermute) {
  for (const char* comparator :
       {"r = compare(a, b), direction=NE", "r = compare(a, d), direction=LT",
        "p = negate(a)  r = compare(p, b), direction=LT", "r = pred[] constant(true)"}) {
    Module module = SortModule("s16", "1,77", comparator);
    const std::vector<Literal> arguments = Arguments(module);
    const std::vector<Literal> results = Compile(module).value().Run(arguments).value();
    const auto pairs = [](const std::vector<Literal>& arrays) {
      std::vector<uint64_t> list;
      for (int64_t i = 0; i < 77; ++i) list.push_back(arrays[0].Bits(i) << 16 | arrays[1].Bits(i));
      return list;
    };
    EXPECT_TRUE(std::ranges::is_permutation(pairs(results), pairs(arguments))) << comparator;
    EXPECT_FALSE(ExtractSortKeys(module).value()) << comparator;
  }
}

TEST(TopKTest, AgreesWithTheEvaluator) {
  for (const char* type : {"f32", "f64", "bf16", "f8e8m0fnu", "s32", "u8", "s4"}) {
    SCOPED_TRACE(type);
    ExpectAgreement(ParseModule(absl::Substitute(R"(ENTRY main {
      long = $0[2,3001] parameter(0)  short = $0[3,35] parameter(1)  many = $0[21,12] parameter(2)
      a = topk(long), k=40
      b = topk(long), k=1, largest=false
      c = topk(long), k=300, largest=false
      d = topk(short), k=2
      e = topk(short), k=35
      f = topk(many), k=3
      ROOT all = tuple(a, b, c, d, e, f)
    })",
                                                 type))
                        .value());
  }
}

}  // namespace
}  // namespace hlojit
