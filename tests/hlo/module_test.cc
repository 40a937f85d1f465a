#include "hlojit/hlo/module.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace {

using enum ElementType;
using ::testing::ElementsAre;

class ModuleTest : public ::testing::Test {
 protected:
  ModuleTest() { module_.set_entry(&b_.computation()); }
  static long double At(const Module& module, long double x) {
    EXPECT_TRUE(Verify(module).ok()) << Verify(module);
    return Evaluate(*module.entry(), {Literal::Scalar(kS32, x)})->Number(0);
  }

  Module module_;
  Builder b_{*module_.AddComputation("main")};
  Instruction* x_ = b_.Parameter(Shape(kS32));
};

TEST_F(ModuleTest, ReplacingMovesUsesAndTheRootButNotTheReplacementsOwn) {
  Instruction* twice = b_.Add(x_, x_);
  b_.Finish(twice);
  Instruction* negated = b_.Negate(x_);
  x_->ReplaceUsesWith(negated);
  EXPECT_EQ(x_->uses().size(), 1);
  EXPECT_EQ(negated->uses().size(), 2);
  EXPECT_THAT(b_.computation().PostOrder(), ElementsAre(x_, negated, twice));
  twice->ReplaceUsesWith(b_.Multiply(twice, x_));
  EXPECT_EQ(At(module_, 3), -18);
}

TEST_F(ModuleTest, DeadCodeGoesButParametersAndSideEffectsStay) {
  b_.Call(b_.Reducer(Opcode::kAdd, kS32), {x_, x_});
  Instruction* effect = b_.Op(Opcode::kRngGetAndUpdateState, {});
  Instruction* root = b_.Scalar(kS32, 1);
  b_.Finish(root);
  EXPECT_TRUE(b_.computation().RemoveDeadInstructions());
  EXPECT_FALSE(b_.computation().RemoveDeadInstructions());
  EXPECT_THAT(b_.computation().PostOrder(), ElementsAre(x_, effect, root));
  EXPECT_TRUE(x_->uses().empty());
  EXPECT_TRUE(module_.RemoveDeadComputations());
  EXPECT_THAT(module_.PostOrder(), ElementsAre(module_.entry()));
}

TEST_F(ModuleTest, ACloneOutlivesItsOriginalAndSurvivesAMove) {
  b_.Finish(b_.Call(b_.Reducer(Opcode::kMultiply, kS32), {x_, x_}));
  Module clone = module_.Clone();
  module_ = Module();
  const Module moved = std::move(clone);
  EXPECT_EQ(At(moved, 5), 25);
}

TEST_F(ModuleTest, InliningPutsArgumentsInPlaceOfParameters) {
  const Computation* subtract = b_.Reducer(Opcode::kSubtract, kS32);
  b_.Finish(b_.computation().AddInlined(*subtract, {b_.Scalar(kS32, 10), x_}));
  EXPECT_EQ(At(module_, 3), 7);
}

TEST_F(ModuleTest, LongChainsNeedNoDeepStack) {
  constexpr int kLength = 50'000;
  Instruction* sum = x_;
  for (int i = 1; i < kLength; ++i) sum = b_.Add(sum, x_);
  b_.Finish(sum);
  EXPECT_EQ(At(module_.Clone(), 2), 2 * kLength);
}

TEST(LiteralTest, CopiesShareNoWrites) {
  Literal original(Shape(kS4, {2}));
  Literal copy = original;
  copy.SetNumber(1, -100);
  EXPECT_EQ(copy.Bits(1), 0x8);
  EXPECT_EQ(copy.Number(1), -8);
  EXPECT_TRUE(original.IsSplat());
  EXPECT_NE(original, copy);
}

}  // namespace
}  // namespace hlojit
