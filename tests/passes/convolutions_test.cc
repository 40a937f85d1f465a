// The rewrites of convolutions, against the evaluator on all kinds of window. Operands are small
// integers and a few infinities, so every sum is exact, and a zero that takes part in one shows.

#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/cpu/cpu.h"

namespace hlojit {
namespace {

Module Convolution(absl::string_view input, absl::string_view kernel, absl::string_view attrs) {
  return ParseModule(absl::StrCat("ENTRY main { x = ", input, " parameter(0)\n k = ", kernel,
                                  " parameter(1)\n y = convolution(x, k), ", attrs, "}"))
      .value();
}

std::vector<const Instruction*> ConvolutionsOf(const Module& module) {
  std::vector<const Instruction*> found;
  for (const Instruction* op : module.entry()->PostOrder()) {
    if (op->is(Opcode::kConvolution)) found.push_back(op);
  }
  return found;
}

// `pass` has to change the module, but none of its values.
void ExpectSameValues(absl::StatusOr<bool> (*pass)(Module&), Module& module) {
  static std::mt19937 random;
  std::vector<Literal> arguments;
  for (int i : {0, 1}) {
    Literal& x = arguments.emplace_back(module.entry()->parameter(i)->shape());
    const int64_t count = x.shape().element_count();
    for (int64_t e = 0; e < count; ++e) x.SetNumber(e, 1 + random() % 9);
    if (random() % 2 == 0) x.SetNumber(random() % count, std::numeric_limits<double>::infinity());
  }
  const Literal expected = Evaluate(*module.entry(), arguments).value();
  ASSERT_TRUE(pass(module).value());
  ASSERT_EQ(Verify(module), absl::OkStatus());
  EXPECT_TRUE(Evaluate(*module.entry(), arguments).value() == expected);
}

TEST(ConvolutionPhasesTest, KeepsTheValuesOfEveryWindow) {
  for (int dilation : {2, 3, 4, 6}) {
    for (int size : {1, 2, 3, 6, 7}) {
      for (int kernel_dilation : {1, 2, 3, 4}) {
        for (int stride = 1; stride < dilation; ++stride) {
          for (int pad : {-3, 0, 1, 30}) {
            const std::string window = absl::StrFormat(
                "size=%d stride=%d pad=%d_%d lhs_dilate=%d rhs_dilate=%d rhs_reversal=%d", size,
                stride, pad, 29 - pad, dilation, kernel_dilation, (size + pad) & 1);
            SCOPED_TRACE(window);
            Module module = Convolution("f32[2,5,2]", absl::StrCat("f32[", size, ",2,3]"),
                                        "dim_labels=b0f_0io->b0f, window={" + window + "}");
            ExpectSameValues(SplitDilatedConvolutions, module);
          }
        }
      }
    }
  }
}

TEST(ConvolutionPhasesTest, KeepsGroupsAndOrders) {
  const std::string window = "window={size=5x2x3 stride=1x2x1 pad=2_3x1_0x2_1 lhs_dilate=3x1x2}";
  Module features = Convolution("f32[4,3,2,5,4]", "f32[3,6,2,2,5]",
                                window + ", dim_labels=f0b12_2oi10->1fb20, feature_group_count=2");
  ExpectSameValues(SplitDilatedConvolutions, features);
  Module batches = Convolution("f32[4,3,2,5,4]", "f32[3,6,4,2,5]",
                               window + ", dim_labels=f0b12_2oi10->1fb20, batch_group_count=2");
  ExpectSameValues(SplitDilatedConvolutions, batches);
}

TEST(ConvolutionPhasesTest, MakesAtMostTwoConvolutionsAlongADimension) {
  for (auto [size, count] : {std::pair{200, 1}, {60, 1}, {230, 2}}) {
    Module module = Convolution(
        "f32[1,9,2]", absl::StrCat("f32[", size, ",2,1]"),
        absl::StrCat("dim_labels=b0f_0io->b0f, window={size=", size, " pad=9_9 lhs_dilate=100}"));
    ExpectSameValues(SplitDilatedConvolutions, module);
    EXPECT_EQ(ConvolutionsOf(module).size(), count) << size;
  }
}

TEST(NarrowConvolutionsTest, TurnsTapsIntoFeatures) {
  for (const char* window : {"size=3x3 pad=1_1x1_1", "size=3x3 pad=-1_4x2_0 rhs_reversal=1x1",
                             "size=3x3 pad=0_0x3_3 rhs_dilate=2x3"}) {
    SCOPED_TRACE(window);
    const std::string attrs = absl::StrCat("window={", window, "}, dim_labels=");
    Module last = Convolution("f32[1,20,32,16]", "f32[3,3,16,2]", attrs + "b01f_01io->b01f");
    Module first = Convolution("f32[1,16,20,32]", "f32[2,16,3,3]", attrs + "bf01_oi01->bf01");
    for (Module* module : {&last, &first}) {
      ExpectSameValues(PrepareDots, *module);
      const Instruction& rewritten = *ConvolutionsOf(*module).at(0);
      EXPECT_EQ(rewritten.attrs<ConvolutionAttrs>().window[0].size, 1);
    }
  }
}

}  // namespace
}  // namespace hlojit
