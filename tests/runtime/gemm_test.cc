#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/runtime/plans/gemm_plan.h"
#include "hlojit/tests/runtime/gemm_harness.h"

namespace hlojit {
namespace {

constexpr ProductCase kCases[] = {
    {"Plain", "f32[101,19]", "f32[19,75]", DOT("f32[101,75]", "1", "0")},
    {"Deep", "f32[15,701]", "f32[701,67]", DOT("f32[15,67]", "1", "0")},
    {"Wide", "f32[50,9]", "f32[9,1100]", DOT("f32[50,1100]", "1", "0")},
    {"TransposedLhs", "f32[37,103]", "f32[37,21]", DOT("f32[103,21]", "0", "0")},
    {"TransposedRhs", "f32[23,48]", "f32[70,48]", DOT("f32[23,70]", "1", "1")},
    {"TransposedBoth", "f64[33,25]", "f64[19,33]", DOT("f64[25,19]", "0", "1")},
    {"SplitDepth", "f32[4100,13]", "f32[4100,17]", DOT("f32[13,17]", "0", "0")},
    {"SmallBatched", "f32[9,12,12]", "f32[9,12,12]", DOT("f32[9,12,12]", "2", "1") BATCH("0", "0")},
    {"Heads", "f32[100,3,10]", "f32[21,3,10]", DOT("f32[3,100,21]", "2", "2") BATCH("1", "1")},
    {"ScatteredDims", "f32[3,5,2,4,7,3]", "f32[4,6,2,5,3,3]",
     DOT("f32[2,3,3,7,6,3]", "3,1", "0,3") BATCH("2,5", "2,4")},
    {"ManyAxes", "f32[2,2,2,2,2,2,2,2,2,2]", "f32[2,2,2,2,2,2,2,2,2]",
     DOT("f32[2,2,2,2,2,2,2,2,2]", "0,2,4,6,9", "7,1,5,3,0")},
    {"InPanels", "f32[15,37]", "f32[3,37,64]", DOT("f32[15,3,64]", "1", "1")},
    {"Bf16InPanels", "bf16[15,37]", "bf16[3,37,64]", DOT("f32[15,3,64]", "1", "1")},
    {"AsGoodAsPacked", "f32[130,21]", "f32[21,48]", DOT("f32[130,48]", "1", "0")},
    {"BatchInnermost", "f32[14,9,2]", "f32[9,11,2]", DOT("f32[2,14,11]", "1", "0") BATCH("2", "2")},
    {"VectorMatrix", "f32[300]", "f32[300,1101]", DOT("f32[1101]", "0", "0")},
    {"MatrixVector", "f32[67,93]", "f32[93]", DOT("f32[67]", "1", "0")},
    {"LongMatrixVector", "f32[3,70001]", "f32[70001]", DOT("f32[3]", "1", "0")},
    {"TransposedMatrixVector", "f64[41,3,29]", "f64[3,41]",
     DOT("f64[3,29]", "0", "1") BATCH("1", "0")},
    {"FewRows", "f32[4,64]", "f32[64,250]", DOT("f32[4,250]", "1", "0")},
    {"FewRowsTransposed", "bf16[2,5,77]", "bf16[2,31,77]",
     DOT("f32[2,5,31]", "2", "2") BATCH("0", "0")},
    {"FewColumns", "f16[45,50]", "f32[50,2]", DOT("f32[45,2]", "1", "0")},
    {"Bf16", "bf16[99,35]", "bf16[35,70]", DOT("f32[99,70]", "1", "0")},
    {"Bf16Transposed", "bf16[661,20]", "bf16[18,661]", DOT("f32[20,18]", "0", "1")},
    {"Bf16Weights", "f32[2,45]", "bf16[45,99]", DOT("f32[2,99]", "1", "0")},
    {"F16", "f16[17,32]", "f16[32,40]", DOT("f32[17,40]", "1", "0")},
    {"F16Weights", "f16[1,20]", "f16[20,83]", DOT("f32[1,83]", "1", "0")},
    {"F64FromF32", "f32[20,9]", "f64[9,37]", DOT("f64[20,37]", "1", "0")},
    {"S8", "s8[21,33]", "s8[33,66]", DOT("s32[21,66]", "1", "0")},
    {"S8Transposed", "s8[64,16]", "s8[32,64]", DOT("s32[16,32]", "0", "1")},
    {"S8Vector", "s8[3,33]", "s8[33,41]", DOT("s32[3,41]", "1", "0")},
    {"S32", "s32[14,18]", "s32[19,18]", DOT("s32[14,19]", "1", "1")},
    {"Same", "f32[2,9,7,5]", "f32[3,3,5,18]", CONV("f32[2,9,7,18]", "size=3x3 pad=1_1x1_1", NHWC)},
    {"ManyChannels", "f32[1,4,5,43]", "f32[3,3,43,9]",
     CONV("f32[1,4,5,9]", "size=3x3 pad=1_1x1_1", NHWC)},
    {"Pointwise", "f32[2,8,8,6]", "f32[1,1,6,9]", CONV("f32[2,8,8,9]", "size=1x1", NHWC)},
    {"StridedCropped", "bf16[2,11,12,3]", "bf16[3,2,3,7]",
     CONV("f32[2,4,5,7]", "size=3x2 stride=2x3 pad=-1_0x4_-1 rhs_dilate=1x2", NHWC)},
    {"Holes", "f32[2,5,4,6]", "f32[3,3,7,6]",
     CONV("f32[2,10,9,7]", "size=3x3 pad=2_1x-1_2 lhs_dilate=2x3 rhs_reversal=1x1",
          "b01f_01oi->b01f")},
    {"ChannelsFirst", "f64[2,3,6,19]", "f64[5,3,3,3]",
     CONV("f64[2,6,19,5]", "size=3x3 pad=1_1x1_1", "bf01_oi01->b01f")},
    {"AlongPositions", "f32[2,3,6,70]", "f32[7,3,3,3]",
     CONV("f32[2,3,7,70]", "size=3x3 stride=2x1 pad=1_1x1_1", "bf01_oi01->b0f1")},
    {"AlongPositionsBf16", "bf16[2,3,4,21]", "bf16[14,3,2,3]",
     CONV("f32[2,4,14,21]", "size=2x3 pad=1_0x1_1", "bf01_oi01->b0f1")},
    {"AlongPositionsUnpadded", "f32[2,6,21]", "f32[4,3,3]",
     CONV("f32[2,4,17]", "size=3 rhs_dilate=2", "bf0_oi0->bf0") ", feature_group_count=2"},
    {"Filter", "f64[1,1,2500]", "f64[1,1,9]",
     CONV("f64[1,1,2500]", "size=9 pad=4_4 rhs_reversal=1", "bf0_oi0->bf0")},
    {"OnlyPadding", "f32[2,9,64]", "f32[3,64,5]",
     CONV("f32[2,7,5]", "size=3 pad=72057594037927936_-72057594037927936", "b0f_0io->b0f")},
    {"PaddedDepthInParts", "f32[7,30,30,2]", "f32[7,30,30,5]",
     CONV("f32[3,3,2,5]", "size=30x30 pad=1_1x1_1", "f01b_i01o->01bf")},
    {"HolesInnermost", "f32[2,3,9]", "f32[5,3,4]",
     CONV("f32[18,2,5]", "size=4 pad=2_2 lhs_dilate=2 rhs_reversal=1", "bf0_oi0->0bf")},
    {"KernelGradient", "f32[9,12,12,3]", "f32[9,12,12,8]",
     CONV("f32[3,3,3,8]", "size=12x12 pad=1_1x1_1", "f01b_i01o->01bf")},
    {"FeatureGroups", "s8[2,8,7,6]", "s8[2,3,3,10]",
     CONV("s32[2,8,7,10]", "size=2x3 pad=1_0x1_1", NHWC) ", feature_group_count=2"},
    {"BatchGroups", "f32[6,7,3]", "f32[3,3,12]",
     CONV("f32[2,7,12]", "size=3 pad=1_1", "b0f_0io->b0f") ", batch_group_count=3"},
    {"OneFeature", "f32[1,6,6,17]", "f32[3,3,17,1]",
     CONV("f32[1,6,6,1]", "size=3x3 pad=1_1x1_1", NHWC)},
    {"Volume", "f32[1,4,3,5,2]", "f32[2,3,3,2,4]",
     CONV("f32[1,4,3,5,4]", "size=2x3x3 pad=0_1x1_1x1_1", "b012f_012io->b012f")},
};

struct NamedPlan {
  std::string name;
  RoutinePlan plan;
};

// One plan for each unit that can run here, and two for an emulation of AVX-512.
std::vector<NamedPlan> AllPlans(const Instruction& product) {
  std::vector<NamedPlan> plans;
  for (VectorUnit unit : HostUnits()) {
    plans.push_back({absl::StrCat("unit ", static_cast<int>(unit)), PlanGemm(product, unit)});
  }
#ifdef __x86_64__
  for (VectorUnit unit : {VectorUnit::kAvx512, VectorUnit::kAvx512Bf16}) {
    plans.push_back({absl::StrCat("emulated ", static_cast<int>(unit)), PlanGemm(product, unit)});
    for (RoutineCall& call : plans.back().plan.calls) call.function = RunEmulatedAvx512;
  }
#endif
  return plans;
}

// Integers from -7 to 7, times `scale`.
Literal Random(const Shape& shape, std::mt19937& random, long double scale = 1) {
  Literal literal(shape);
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    literal.SetNumber(i, (static_cast<int>(random() % 15) - 7) * scale);
  }
  return literal;
}

// Runs rows [begin, end) while the other rows of a row-local operand are unreadable, and checks
// that those of a row-local result stay as they are.
void RunRows(LoadedPlan& loaded, const Instruction& product, const RoutineCall& call, size_t index,
             int64_t begin, int64_t end) {
  struct Saved {
    std::byte* data;
    std::vector<std::byte> bytes;
    int64_t first, limit;
  };
  std::vector<Saved> saved;
  for (const RoutineBuffer& buffer : call.buffers) {
    if (!buffer.is_row_local) continue;
    const int64_t size =
        (buffer.is_written ? product : *product.operand(buffer.index)).shape().byte_size();
    const int64_t row_bytes = size / call.split.rows;
    std::byte* data = loaded.Find(buffer);
    saved.push_back({data, {data, data + size}, begin * row_bytes, end * row_bytes});
    std::memset(data, 0xFF, begin * row_bytes);
    std::memset(data + end * row_bytes, 0xFF, size - end * row_bytes);
  }
  loaded.Run(index, begin, end);
  for (const auto& [data, bytes, first, limit] : saved) {
    const std::vector<std::byte> ones(bytes.size(), std::byte{0xFF});
    EXPECT_EQ(std::memcmp(data, ones.data(), first), 0);
    EXPECT_EQ(std::memcmp(data + limit, ones.data(), bytes.size() - limit), 0);
    std::memcpy(data, bytes.data(), first);
    std::memcpy(data + limit, bytes.data() + limit, bytes.size() - limit);
  }
}

// Makes each call in one piece or, given `random`, in several, last rows first.
Literal RunPlan(const Instruction& product, const RoutinePlan& plan, const Literal& x,
                const Literal& y, std::mt19937* random = nullptr) {
  LoadedPlan loaded(plan, x, y, product.shape());
  for (size_t i = 0; i < plan.calls.size(); ++i) {
    const int64_t rows = plan.calls[i].split.rows;
    for (int64_t end = rows, begin; end > 0; end = begin) {
      begin = random == nullptr ? 0 : std::max<int64_t>(0, end - 1 - (*random)() % (rows / 3 + 1));
      RunRows(loaded, product, plan.calls[i], i, begin, end);
    }
  }
  EXPECT_TRUE(loaded.GuardsAreIntact());
  return loaded.Result();
}

void ExpectSameNumbers(const Literal& actual, const Literal& expected) {
  for (int64_t i = 0; i < expected.shape().element_count(); ++i) {
    if (std::isnan(actual.Number(i)) && std::isnan(expected.Number(i))) continue;
    ASSERT_EQ(actual.Number(i), expected.Number(i)) << "element " << i;
  }
}

// The sums must be exact, so that their order does not matter.
void ExpectEvaluatorsResult(Instruction& product, const Literal& x, const Literal& y) {
  const Literal expected = Evaluate(product, {x, y}).value();
  Instruction* parameter = product.operand(1);
  for (Instruction* rhs : {Builder(product).Constant(y), parameter}) {
    product.set_operand(1, rhs);
    for (const auto& [name, plan] : AllPlans(product)) {
      SCOPED_TRACE(name + (rhs == parameter ? "" : ", constant"));
      ExpectSameNumbers(RunPlan(product, plan, x, y), expected);
    }
  }
}

class GemmTest : public testing::TestWithParam<ProductCase> {
 protected:
  Module module_ = ParseProduct(GetParam());
  Instruction& product_ = *module_.entry()->root();
  std::mt19937 random_;
};

TEST_P(GemmTest, AgreesWithTheEvaluator) {
  const int scale = IsInteger(product_.type()) ? 19 : 1;  // Integers reach both ends of s8.
  const Literal x = Random(product_.operand(0)->shape(), random_, scale);
  ExpectEvaluatorsResult(product_, x, Random(product_.operand(1)->shape(), random_, scale));
}

TEST_P(GemmTest, GivesTheSameBitsHoweverTheRowsAreDivided) {
  const Literal x = Random(product_.operand(0)->shape(), random_, 1.2345678L);
  const Literal y = Random(product_.operand(1)->shape(), random_, 3.1415927L);
  for (const auto& [name, plan] : AllPlans(product_)) {
    EXPECT_TRUE(RunPlan(product_, plan, x, y, &random_) == RunPlan(product_, plan, x, y)) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, GemmTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

TEST(GemmNumericsTest, PaddingAndHolesAreNotMultipliedByAnInfiniteWeight) {
  constexpr ProductCase kPadded[] = {
      {"", "f32[1,5,5,2]", "f32[3,3,2,9]", CONV("f32[1,5,5,9]", "size=3x3 pad=1_1x1_1", NHWC)},
      {"", "f16[1,5,5,2]", "f16[3,3,2,9]",
       CONV("f32[1,9,5,9]", "size=3x3 pad=1_1x1_1 lhs_dilate=2x1", NHWC)},
      {"", "f64[2,3,20]", "f64[2,3,4]", CONV("f64[2,2,20]", "size=4 pad=2_1", "bf0_oi0->bf0")}};
  std::mt19937 random;
  for (const ProductCase& padded : kPadded) {
    Module module = ParseProduct(padded);
    Instruction& product = *module.entry()->root();
    const Literal x = Random(product.operand(0)->shape(), random);
    Literal y = Random(product.operand(1)->shape(), random);
    y.SetNumber(8, std::numeric_limits<double>::infinity());
    ExpectEvaluatorsResult(product, x, y);
  }
}

TEST(GemmNumericsTest, KeepsBf16Subnormals) {
  Module module = ParseProduct({"", "bf16[14,20]", "bf16[20,70]", DOT("f32[14,70]", "1", "0")});
  Instruction& product = *module.entry()->root();
  std::mt19937 random;
  // Subnormal operands on either side, then normal ones with subnormal products.
  for (auto [x_scale, y_scale] :
       {std::pair{0x1p-133, 64.0}, {64.0, 0x1p-133}, {0x1p-66, 0x1p-66}}) {
    const Literal x = Random(product.operand(0)->shape(), random, x_scale);
    ExpectEvaluatorsResult(product, x, Random(product.operand(1)->shape(), random, y_scale));
  }
}

TEST(GemmNumericsTest, WidensEveryF16) {
  Module module = ParseProduct({"", "f16[1,1]", "f16[1,65536]", DOT("f32[1,65536]", "1", "0")});
  Instruction& product = *module.entry()->root();
  Literal x(product.operand(0)->shape());
  x.SetNumber(0, 1);
  Literal y(product.operand(1)->shape());
  for (int64_t i = 0; i < y.shape().element_count(); ++i) y.SetBits(i, i);
  ExpectEvaluatorsResult(product, x, y);
}

TEST(GemmPlanTest, AttentionRunsByRowsAndLargeWeightsNeedNoTemporary) {
  const Module values = ParseProduct(
      {"", "f32[8,1024,1024]", "f32[1024,8,64]", DOT("f32[8,1024,64]", "2", "0") BATCH("0", "1")});
  const RoutineCall call = PlanGemm(*values.entry()->root(), VectorUnit::kAvx2).calls.back();
  EXPECT_EQ(call.split.rows, 8 * 1024);
  EXPECT_TRUE(call.buffers[0].is_row_local && call.buffers[1].is_row_local);

  const Module layer =
      ParseProduct({"", "f32[256,512]", "f32[512,2048]", DOT("f32[256,2048]", "1", "0")});
  const RoutinePlan plan = PlanGemm(*layer.entry()->root(), VectorUnit::kAvx2);
  EXPECT_TRUE(plan.temporary_bytes.empty());
  EXPECT_GE(plan.calls.back().split.rows, 64);
}

}  // namespace
}  // namespace hlojit
