// The builder's helpers, by the values that their modules give. Some of their ops need lowering.
#include "hlojit/hlo/builder.h"

#include <cmath>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/check.h"

namespace hlojit {
namespace {

using enum ElementType;

class BuilderTest : public testing::Test {
 protected:
  Instruction* Array(ElementType type, const std::vector<double>& values) {
    Literal array(Shape(type, {std::ssize(values)}));
    for (size_t i = 0; i < values.size(); ++i) array.SetNumber(i, values[i]);
    return b_.Constant(array);
  }

  std::string Value(Instruction* root) {
    module_.set_entry(b_.Finish(root));
    const absl::Status valid = Verify(module_);
    return valid.ok() ? ToString(Interpret(module_, {}).value()) : std::string(valid.message());
  }

  Module module_;
  Builder b_{*module_.AddComputation("main")};
  Instruction* x_ = Array(kF32, {4, 1, 3, 2});
};

TEST_F(BuilderTest, BroadcastsAScalarOrANumberBesideAnArray) {
  EXPECT_EQ(Value(b_.Multiply(x_, 0.5)), "{2, 0.5, 1.5, 1}");
  EXPECT_EQ(Value(b_.Subtract(0, x_)), "{-4, -1, -3, -2}");
  EXPECT_EQ(Value(b_.Add(b_.Scalar(kF32, 10), x_)), "{14, 11, 13, 12}");
  EXPECT_EQ(Value(b_.Clamp(2, x_, 3)), "{3, 2, 3, 2}");
  Instruction* is_large = b_.Compare(Direction::kGt, x_, 2);
  EXPECT_EQ(Value(b_.Select(is_large, 0, x_)), "{0, 1, 0, 2}");
  EXPECT_EQ(Value(b_.Select(is_large, 0.5, -1)), "{0.5, -1, 0.5, -1}");
  EXPECT_EQ(Value(b_.Add(Array(kU64, {0}), UINT64_MAX)), "{18446744073709551615}");
}

TEST_F(BuilderTest, DoesNotBroadcastOneArrayToAnother) {
  EXPECT_THAT(Value(b_.Add(x_, Array(kF32, {1}))), testing::HasSubstr("operands of add differ"));
}

TEST_F(BuilderTest, Convolution) {
  const ConvolutionAttrs attrs{.window = {{.size = 2}},
                               .dims = ConvolutionDimsNamed("b0f_0io->b0f").value()};
  Instruction* kernel = b_.Reshape(Array(kF32, {10, 1}), {2, 1, 1});
  EXPECT_EQ(Value(b_.Reshape(b_.Convolution(b_.Reshape(x_, {1, 4, 1}), kernel, attrs), {3})),
            "{41, 13, 32}");
  EXPECT_FALSE(ConvolutionDimsNamed("b0f_0io").ok());
}

TEST_F(BuilderTest, GatherAndScatter) {
  const IndexedWindows elements{.collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = 1};
  Instruction* at = Array(kS32, {2, 0, 2});
  EXPECT_EQ(Value(b_.Gather(x_, at, {elements, {1}})), "{3, 4, 3}");
  EXPECT_EQ(Value(b_.Scatter(x_, at, Array(kF32, {10, 20, 30}), {elements},
                             b_.Reducer(Opcode::kAdd, kF32))),
            "{24, 1, 43, 2}");
}

TEST_F(BuilderTest, Sort) {
  Instruction* keys = Array(kF32, {2, NAN, -1});
  EXPECT_EQ(Value(b_.Sort({keys}, 0, b_.Comparator(Direction::kLt, {keys}))), "{-1, 2, nan}");
  const std::vector<Instruction*> pairs = {x_, b_.Iota(Shape(kS32, {4}), 0)};
  EXPECT_EQ(Value(b_.GetTupleElement(b_.Sort(pairs, 0, b_.Comparator(Direction::kGt, pairs)), 1)),
            "{0, 2, 3, 1}");
}

TEST_F(BuilderTest, Conditional) {
  const auto times = [&](int factor) {
    Builder inner = b_.NewComputation("branch");
    return inner.Finish(inner.Multiply(inner.Parameter(Shape(kS32)), factor));
  };
  Instruction* five = b_.Scalar(kS32, 5);
  Instruction* seven = b_.Scalar(kS32, 7);
  EXPECT_EQ(Value(b_.Conditional(b_.Scalar(kPred, 1), times(2), five, times(3), seven)), "10");
  EXPECT_EQ(Value(b_.Conditional(b_.Scalar(kPred, 0), times(2), five, times(3), seven)), "21");
  EXPECT_EQ(Value(b_.Conditional(b_.Scalar(kS32, 1), {times(2), times(3), times(4)},
                                 {five, five, seven})),
            "15");
}

// Random123's known answer for Threefry-2x32 with a zero key and counter: 6b200159 99ba4efe.
TEST_F(BuilderTest, RngBitGenerator) {
  Instruction* drawn =
      b_.RngBitGenerator(RngAlgorithm::kThreefry, Array(kU64, {0, 0}), Shape(kU32, {2}));
  EXPECT_EQ(Value(b_.GetTupleElement(drawn, 1)), "{1797259609, 2579123966}");
}

}  // namespace
}  // namespace hlojit
