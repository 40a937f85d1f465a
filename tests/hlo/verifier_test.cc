#include "hlojit/hlo/verifier.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/rules/infer_shape.h"

namespace hlojit {
namespace {

using enum ElementType;
using ::testing::HasSubstr;

absl::StatusOr<Module> WithRoot(absl::string_view root) {
  return ParseModule(absl::StrCat(R"(
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  r = add(a, b) }
    flip { a = f32[3] parameter(0)  r = negate(a) }
    ENTRY main {
      m = f32[2,3] parameter(0)  v = f32[3] parameter(1)  x = f32[] parameter(2)
      h = bf16[3] parameter(3)   n = s32[3] parameter(4)  i = s32[] parameter(5)
      t = tuple(v, n)
      r = )",
                                  root, "}"));
}

TEST(VerifierTest, SaysWhatIsWrong) {
  const std::pair<const char*, const char*> rows[] = {
      {"f32[2,3] add(m, v)", "operands of add differ: m is f32[2,3], v is f32[3]"},
      {"f32[2,3] add(m, v)", "use f32[2,3] broadcast(v), dimensions={1}"},
      {"f32[3] add(v, n)", "use f32[3] convert(n)"},
      {"f32[3] add(v, v, v)", "takes 2 operands, but has 3"},
      {"f32[3] negate(t)", "takes arrays, but t is (f32[3], s32[3])"},
      {"f32[4] negate(v)", "gives f32[3], but is declared as f32[4]"},
      {"f32[3] and(v, v)", "takes pred or integer operands"},
      {"pred[3] compare(n, n), direction=LT, type=TOTALORDER", "does not fit"},
      {"f32[3] select(n, v, v)", "chooses by pred"},
      {"f32[3] reduce-precision(v), exponent_bits=0, mantissa_bits=1", "at least 1"},
      {"f64[] bitcast-convert(v)", "needs a last dimension of 2"},
      {"f32[8] bitcast(m)", "keeps the size"},
      {"f32[4294967296,4294967296] broadcast(x)", "too large"},
      {"f32[0,4294967296,4294967296] broadcast(x)", "too large"},
      {"f32[3,2] broadcast(v), dimensions={1}", "the sizes differ"},
      {"f32[5] reshape(m)", "keeps the number of elements"},
      {"f32[2,2] transpose(m), dimensions={0,0}", "names dimension 0 twice"},
      {"f32[4] slice(v), slice={[0:4]}", "not a range within dimension 0"},
      {"f32[0] pad(v, x), padding=-2_-2", "crops more than all"},
      {"f32[3] pad(v, x), padding=9223372036854775807_-9223372036854775807", "too large"},
      {"f32[5,3] concatenate(m, v), dimensions={0}", "may differ only in dimension 0"},
      {"f32[4] dynamic-slice(v, i), dynamic_slice_sizes={4}", "must fit inside"},
      {"f32[3] dynamic-update-slice(v, v, x)", "must be an integer scalar"},
      {"f32[3] iota(), iota_dimension=1", "no dimension of f32[3]"},
      {"f32[3] gather(v, n), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, "
       "index_vector_dim=1, slice_sizes={0}",
       "must be 1 in dimension 0"},
      {"f32[3] scatter(v, n, m), update_window_dims={}, inserted_window_dims={0}, "
       "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum",
       "dimensions {3}"},
      {"f32[2] reduce(m, v), dimensions={1}, to_apply=sum",
       "initial value of reduce must be f32[]"},
      {"s32[] reduce(n, i), dimensions={0}, to_apply=sum", "passes (s32[], s32[]) to sum"},
      {"f32[3] reduce-window(v, x), window={size=1 stride=0}, to_apply=sum", "at least 1"},
      {"f32[3] sort(v), dimensions={0}, to_apply=sum", "needs pred[] from sum"},
      {"(f32[4], s32[4]) topk(v), k=4", "cannot take k=4"},
      {"f32[3] dot(m, v), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "differ in size"},
      {"f32[2,3] convolution(m, m), dim_labels=bf_io->bf", "has 3 features"},
      {"f32[3] get-tuple-element(t), index=2", "out of range"},
      {"bf16[3] get-tuple-element(t), index=0", "is declared as bf16[3]"},
      {"f32[3] call(h), to_apply=flip", "parameter 0 of flip is f32[3], but h is bf16[3]"},
      {"f32[3] while(v), condition=flip, body=flip", "needs pred[] from flip"},
      {"f32[3] conditional(x, v), branch_computations={flip}", "chooses by s32[]"},
      {"c64[2] fft(v), fft_type=RFFT, fft_length={4}", "takes f32[4]"},
      {"f32[2,3] cholesky(m)", "square"},
      {"(s32[3], u32[4]) rng-bit-generator(n), algorithm=rng_philox", "u64[2] or u64[3]"},
      {"f32[] parameter(7)", "6 is missing"},
  };
  for (const auto& [root, message] : rows) {
    EXPECT_THAT(WithRoot(root).status().message(), HasSubstr(message)) << root;
  }
}

TEST(VerifierTest, InfersOmittedShapes) {
  const std::pair<const char*, const char*> rows[] = {
      {"add(h, v)", "f32[3]"},
      {"slice(m), slice={[1:1],[0:3:2]}", "f32[0,2]"},
      {"pad(v, x), padding=-1_2_3", "f32[10]"},
      {"dot(m, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}", "f32[2]"},
      {"reduce-window(m, x), window={size=3x2 pad=0_0x1_1 stride=1x2}, to_apply=sum", "f32[0,2]"},
      {"gather(m, n), offset_dims={0}, collapsed_slice_dims={0}, start_index_map={0}, "
       "index_vector_dim=1, slice_sizes={1,2}",
       "f32[2,3]"},
      {"fft(m), fft_type=RFFT, fft_length={3}", "c64[2,2]"},
      {"topk(m), k=1", "(f32[2,1], s32[2,1])"},
  };
  for (const auto& [root, shape] : rows) {
    const absl::StatusOr<Module> module = WithRoot(root);
    ASSERT_TRUE(module.ok()) << module.status();
    EXPECT_EQ(module->entry()->root()->shape().ToString(), shape) << root;
  }
}

TEST(VerifierTest, OnlyTheStrictModeRefusesMixedFloats) {
  const std::pair<const char*, bool> rows[] = {
      {"f32[3] add(v, h)", false},
      {"bf16[3] negate(v)", false},
      {"f32[6] concatenate(v, h), dimensions={0}", false},
      {"f32[] reduce(h, bf16[] constant(0)), dimensions={0}, to_apply=sum", false},
      {"f32[] dot(v, h), lhs_contracting_dims={0}, rhs_contracting_dims={0}", true},
      {"tuple(v, h)", true},
      {"bf16[3] convert(v)", true},
  };
  for (const auto& [root, is_strict] : rows) {
    const absl::StatusOr<Module> module = WithRoot(root);
    ASSERT_TRUE(module.ok()) << module.status();
    EXPECT_EQ(Verify(*module, VerifyMode::kStrict).ok(), is_strict) << root;
  }
}

// Mistakes that only a builder can make.
class BuiltModuleTest : public ::testing::Test {
 protected:
  BuiltModuleTest() { module_.set_entry(&b_.computation()); }
  std::string ErrorWithRoot(Instruction* root) {
    b_.Finish(root);
    return std::string(Verify(module_).message());
  }

  Module module_;
  Builder b_{*module_.AddComputation("main")};
  Instruction* x_ = b_.Parameter(Shape(kF32), "x");
};

TEST_F(BuiltModuleTest, NoRoot) { EXPECT_THAT(Verify(module_).message(), HasSubstr("no root")); }

TEST_F(BuiltModuleTest, WrongAttributes) {
  EXPECT_THAT(ErrorWithRoot(b_.Op(Opcode::kTranspose, {x_}, IotaAttrs{})),
              HasSubstr("attributes of another op"));
}

TEST_F(BuiltModuleTest, Recursion) {
  b_.Finish(x_);
  EXPECT_THAT(ErrorWithRoot(b_.Call(&b_.computation(), {x_})), HasSubstr("calls itself"));
}

TEST_F(BuiltModuleTest, Cycle) {
  Instruction* first = b_.Negate(x_);
  first->set_operand(0, b_.Negate(first));
  EXPECT_THAT(ErrorWithRoot(first), HasSubstr("depends on this instruction"));
}

TEST_F(BuiltModuleTest, ForeignOperand) {
  Builder inner = b_.NewComputation("inner");
  EXPECT_THAT(ErrorWithRoot(b_.Call(inner.Finish(inner.Negate(x_)), {})),
              HasSubstr("x belongs to another computation"));
}

TEST_F(BuiltModuleTest, ForeignCallee) {
  Module other;
  Computation* sum = Builder(*other.AddComputation("main")).Reducer(Opcode::kAdd, kF32);
  EXPECT_THAT(ErrorWithRoot(b_.Call(sum, {x_, x_})), HasSubstr("belongs to another module"));
}

TEST_F(BuiltModuleTest, NullCallee) {
  EXPECT_THAT(ErrorWithRoot(b_.Call(nullptr, {})), HasSubstr("null computation"));
}

TEST_F(BuiltModuleTest, EveryRuleSurvivesAnyOperandsAndCallees) {
  Computation* sum = b_.Reducer(Opcode::kAdd, kF32);
  for (Instruction* operand : {x_, b_.Parameter(Shape(kS32, {2, 0})), b_.Tuple({x_}),
                               b_.Parameter(Shape(kC64, {-1, INT64_MAX}))}) {
    for (Opcode opcode : kAllOpcodes) {
      for (int count = 0; count <= 5; ++count) {
        for (int callees = 0; callees <= 2; ++callees) {
          const Instruction* op =
              b_.Op(opcode, std::vector(count, operand), {}, std::vector(callees, sum));
          const bool fits = Arity(opcode) == kVariadic || Arity(opcode) == count;
          EXPECT_TRUE(fits || !InferShape(*op).ok()) << Name(opcode);
        }
      }
    }
  }
}

}  // namespace
}  // namespace hlojit
