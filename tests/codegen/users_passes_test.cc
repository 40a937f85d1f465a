// A user's pass may stand anywhere, and make any valid HLO. It is never miscompiled.
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

using enum ElementType;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

template <Instruction* (*kRule)(Instruction&, Builder&)>
absl::StatusOr<bool> PassOf(Module& module) {
  return RewriteOnce(module, {kRule});
}

absl::StatusOr<Executable> CompileWith(const std::string& text, PassFunction pass,
                                       Placement where) {
  return Compile(ParseModule(text, "m.hlo").value(),
                 {.pipeline = {.extra_passes = {{"mine", pass, "", kChangesValues, where}}}});
}

std::string Refusal(const absl::StatusOr<Executable>& compiled) {
  return std::string(compiled.status().message());
}

Instruction* DotInBf16(Instruction& dot, Builder& b) {
  if (!dot.is(Opcode::kDot) || dot.operand(0)->type() != kF32) return nullptr;
  Instruction* lhs = b.Convert(dot.operand(0), kBF16);
  return b.Convert(b.Dot(lhs, b.Convert(dot.operand(1), kBF16), dot.attrs<DotAttrs>()), kF32);
}

// A sum that was kept in bf16 would stall at 256.
TEST(UsersPassTest, MayNarrowADotAtEveryPlaceBeforeFusion) {
  constexpr int kSize = 512;
  const std::string text = R"(e { x = f32[16,512] parameter(0)
    y = f32[16,16] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1} })";
  const std::vector<float> x(16 * kSize, 1.001F);  // Which is 1 in bf16.
  for (const Pass& next : ListPasses()) {
    SCOPED_TRACE(next.name);
    std::vector<float> y(16 * 16);
    const auto compiled = CompileWith(text, PassOf<DotInBf16>, Before(next.name, ""));
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    ASSERT_TRUE(compiled->Run({x}, {y}).ok());
    EXPECT_THAT(y, Each(kSize));
  }
}

// -x, by way of a call, complex numbers and a sort down the columns of one row.
Instruction* NegateTheLongWay(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kNegate) || op.type() != kF32) return nullptr;
  Builder inner = b.NewComputation("turn");
  Instruction* x = inner.Parameter(op.shape());
  Instruction* i = inner.Complex(inner.SplatLike(x, 0), 1);
  Instruction* turned = inner.Real(inner.Multiply(inner.Complex(0, x), i));
  inner.Finish(inner.Sort({turned}, 0, inner.Comparator(Direction::kLt, {turned})));
  return b.Call(&inner.computation(), op.operands());
}

TEST(UsersPassTest, MayMakeOpsThatWereLoweredLongBefore) {
  const std::vector<float> x = {1, -2, 3};
  std::vector<float> y(3);
  const auto compiled = CompileWith("e { x = f32[1,3] parameter(0)  y = negate(x) }",
                                    PassOf<NegateTheLongWay>, Before("fuse", ""));
  ASSERT_TRUE(compiled.ok()) << compiled.status();
  ASSERT_TRUE(compiled->Run({x}, {y}).ok());
  EXPECT_THAT(y, testing::ElementsAre(-1, 2, -3));
}

absl::StatusOr<bool> SubtractNoise(Module& module) {
  Builder b(*module.entry());
  Instruction* root = module.entry()->root();
  b.Finish(b.Subtract(
      root, b.OpWithShape(Opcode::kRng, root->shape(), {b.Scalar(kF32, 0), b.Scalar(kF32, 1)})));
  return true;
}

TEST(UsersPassTest, DrawsOtherRandomNumbersThanTheModuleDoes) {
  const auto compiled = CompileWith(
      "e { y = f32[64] rng(f32[] constant(0), f32[] constant(1)), distribution=rng_uniform }",
      SubtractNoise, Before("fuse", ""));
  std::vector<float> y(64);
  ASSERT_TRUE(compiled.value().Run({}, {y}).ok());
  EXPECT_THAT(y, Each(testing::Ne(0)));
}

constexpr char kTanh[] = "e { x = f32[99] parameter(0)  y = tanh(x) }";

TEST(UsersPassTest, IsRefusedByNameAfterFusionIfItsOpsDoNotFit) {
  EXPECT_THAT(Refusal(CompileWith(kTanh, SubtractNoise, After("fuse", ""))),
              AllOf(HasSubstr("does not fit the fused form"), HasSubstr("pass 'mine'")));
}

Instruction* TanhAsSign(Instruction& op, Builder& b) {
  return op.is(Opcode::kTanh) ? b.Sign(op.operand(0)) : nullptr;
}

TEST(UsersPassTest, MayChangeWhatIsInsideAFusion) {
  const std::vector<float> x(99, -0.25F);
  std::vector<float> y(99);
  ASSERT_TRUE(CompileWith(kTanh, PassOf<TanhAsSign>, After("fuse", "")).value().Run({x}, {y}).ok());
  EXPECT_THAT(y, Each(-1));
}

absl::StatusOr<bool> WidenResult(Module& module) {
  Builder b(*module.entry());
  b.Finish(b.Convert(module.entry()->root(), kF64));
  return true;
}

// The code would write past the end of the caller's buffer.
TEST(UsersPassTest, MayNotChangeTheSignature) {
  EXPECT_THAT(Refusal(CompileWith(kTanh, WidenResult, After("cse", ""))),
              AllOf(HasSubstr("from (f32[99]) -> f32[99] to (f32[99]) -> f64[99]"),
                    HasSubstr("pass 'mine'")));
}

Instruction* AskForWrongAttrs(Instruction& op, Builder&) {
  return op.is(Opcode::kTanh) && op.attrs<DimsAttrs>().dims.empty() ? &op : nullptr;
}

TEST(UsersPassTest, HearsWhichAttributesAnOpHas) {
  EXPECT_THAT(
      Refusal(CompileWith(kTanh, PassOf<AskForWrongAttrs>, After("cse", ""))),
      AllOf(
          HasSubstr("attrs<DimsAttrs>() was asked of y, the op tanh, whose attributes are NoAttrs"),
          HasSubstr("in pass 'mine'")));
}

}  // namespace
}  // namespace hlojit
