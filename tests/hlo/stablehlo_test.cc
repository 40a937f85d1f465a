// MLIR's syntax, and what is refused. tests/python has the ops, against JAX and NumPy.
#include "hlojit/hlo/stablehlo.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/proto.h"

namespace hlojit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The value of a constant, or the error.
std::string Constant(absl::string_view value, absl::string_view type,
                     absl::string_view after = "") {
  const absl::StatusOr<Module> module = ParseModule(
      absl::StrCat("func.func @main() -> tensor<", type, "> {\n%c = stablehlo.constant ", value,
                   " : tensor<", type, ">\nreturn %c : tensor<", type, "> }\n", after));
  if (!module.ok()) return std::string(module.status().message());
  const absl::StatusOr<Literal> result = Evaluate(*module->entry(), {});
  return result.ok() ? ToString(*result) : std::string(result.status().message());
}

// `body` starts on line 2, with T for the type of %x.
std::string ErrorIn(absl::string_view body) {
  const std::string text =
      absl::StrCat("func.func @main(%x: T) -> T {\n", body, "\nreturn %x : T }");
  return std::string(
      ParseModule(absl::StrReplaceAll(text, {{"T", "tensor<2xf32>"}}), "m").status().message());
}

TEST(StableHloTest, ReadsEachSpellingOfAConstant) {
  EXPECT_EQ(Constant("dense<-7>", "2xi32"), "{-7, -7}");
  EXPECT_EQ(Constant("dense<[255, -128, 0x7F]>", "3xi8"), "{-1, -128, 127}");
  EXPECT_EQ(Constant("dense<18446744073709551615>", "ui64"), "18446744073709551615");
  EXPECT_EQ(Constant("dense<[0xFC00, 1.5e+00]>", "2xf16"), "{-inf, 1.5}");
  EXPECT_EQ(Constant("dense<[(1.0,-2.0)]>", "1xcomplex<f32>"), "{(1, -2)}");
  EXPECT_EQ(Constant("dense<>", "0x3xf32"), "{}");
  EXPECT_EQ(Constant(R"(dense<"0x0100FFFF">)", "2xi16"), "{1, -1}");
  EXPECT_EQ(Constant(R"(dense<"0x0F01">)", "2xi4"), "{-1, 1}");
  EXPECT_EQ(Constant("dense_resource<w>", "2xi8",
                     R"({-# dialect_resources: {builtin: {w: "0x010000000502"}} #-})"),
            "{5, 2}");
}

TEST(StableHloTest, ReadsBitsPackedOrAsBytes) {
  EXPECT_EQ(Constant(R"(dense<"0x05">)", "3xi1"), "{true, false, true}");
  EXPECT_EQ(Constant(R"(dense<"0x010001">)", "3xi1"), "{true, false, true}");
  EXPECT_EQ(Constant(R"(dense<"0xFF">)", "3xi1"), "{true, true, true}");
}

TEST(StableHloTest, RefusesDataThatDoesNotFitItsType) {
  EXPECT_THAT(Constant("dense<256>", "i8"), HasSubstr("2:31: error: '256' is outside the range"));
  EXPECT_THAT(Constant("dense<-1.0>", "f8E8M0FNU"), HasSubstr("has no negative numbers"));
  EXPECT_THAT(Constant("dense<[1, 2, 3]>", "2xi8"), HasSubstr("this list has more"));
  EXPECT_THAT(Constant("dense<[1]>", "1000000000000xi8"), HasSubstr("too short"));
  EXPECT_THAT(Constant(R"(dense<"0x010203">)", "2xi16"), HasSubstr("3 bytes cannot be the data"));
  EXPECT_THAT(Constant(R"(dense<"0x0g">)", "i8"), HasSubstr("more than hex digits"));
  EXPECT_THAT(Constant("dense_resource<__elided__>", "2xi8"), HasSubstr("was left out"));
}

TEST(StableHloTest, AnErrorNamesItsPlaceAndCause) {
  const std::pair<absl::string_view, absl::string_view> cases[] = {
      {"%y = stablehlo.ad %x, %x : T", "m:2:6: error: the op 'stablehlo.ad' is not supported"},
      {"%y = stablehlo.add %x, %z : T", "m:2:24: error: '%z' is not a value"},
      {"%x = stablehlo.abs %x : T", "m:2:1: error: there is already a value"},
      {"%y = stablehlo.add %x : T", "m:2:6: error: add takes 2 operands"},
      {"%y = stablehlo.abs %x : tensor<3xf32>", "is f32[2], but is declared as f32[3]"},
      {"%y = stablehlo.abs %x : (tensor<2xi8>) -> T", "%x is f32[2], not s8[2]"},
      {"%y = stablehlo.reverse %x, dim = [0] : T",
       "m:2:28: error: stablehlo.reverse has no attribute"},
      {"%y = stablehlo.reverse %x, dims = [1] : T", "names dimension 1 of an array of rank 1"},
      {R"(%y = "stablehlo.iota"() : () -> T)", "needs the attribute iota_dimension"},
      {"%y = call @main(%x) : (T) -> T", "calls itself"},
      {"%y = call @f(%x) : (T) -> T", "defines no function 'f'"},
      {"%y = stablehlo.convert %x : (T) -> tensor<2x!quant.uniform<i8:f32, 1.0>>", "quantized"},
      {R"(%y = "stablehlo.infeed"() : () -> T loc("f.py":7:1))", "note: this comes from f.py:7"},
      {R"(%n = stablehlo.convert %x : (T) -> tensor<2xi32>
          %y = stablehlo.dynamic_iota %n, dim = 0 : (tensor<2xi32>) -> tensor<?x?xf32>)",
       "sizes depend on the values of arrays"},
      {R"(%y = "stablehlo.map"(%x) ({^bb0(%e: tensor<f32>): stablehlo.return %x : T}) : (T) -> T)",
       "a value from outside its region"},
  };
  for (const auto& [body, message] : cases) {
    EXPECT_THAT(ErrorIn(body), HasSubstr(std::string(message)));
  }
}

constexpr absl::string_view kNamed = R"(#x = loc("p['w']")
module @m {
  func.func @main(%a: tensor<?xf32> {jax.buffer_donor = true} loc(#x))
      -> (tensor<?xf32> {jax.result_info = "r\C3\A9\22"}) {
    %7 = stablehlo.negate %a : tensor<?xf32> loc(#op)
    return %7 : tensor<?xf32>
  }
}
#frame = loc("f"("f.py":3:8 to :12))
#op = loc("neg:"("jit(f)/neg"(callsite(#frame at "main.py":9:1))))
)";

TEST(StableHloTest, SpecializesOneReadingToSeveralShapes) {
  const StableHlo read = StableHlo::Parse(kNamed).value();
  EXPECT_TRUE(read.is_polymorphic());
  EXPECT_EQ(read.argument_shapes()[0].ToString(), "f32[?]");
  for (const int64_t size : {0, 5}) {
    const Shape shape(ElementType::kF32, {size});
    EXPECT_EQ(read.ToModule({shape})->entry()->root()->shape(), shape);
  }
  EXPECT_THAT(read.ToModule().status().message(), HasSubstr("needs the shapes of its arguments"));
  EXPECT_THAT(read.ToModule({Shape(ElementType::kF64, {5})}).status().message(),
              HasSubstr("its argument is f64[5]"));
}

TEST(StableHloTest, KeepsNamesAndLinesThroughBothFormsOfHlo) {
  Module read = ParseStableHlo(kNamed, "m", {Shape(ElementType::kF32, {2})}).value();
  read.config().opaque_attrs = {{"frontend_attributes", R"({other="1"})"}};
  const Module from_text = ParseModule(ToString(read)).value();
  const Module from_proto = ParseModuleProto(SerializeModuleProto(read).value()).value();
  EXPECT_EQ(from_text.config().opaque_attrs, read.config().opaque_attrs);
  for (const Module* module : {&std::as_const(read), &from_text, &from_proto}) {
    EXPECT_THAT(module->config().result_names, ElementsAre("r\xC3\xA9\""));
    EXPECT_THAT(module->config().donors, ElementsAre(Donor{0}));
    EXPECT_EQ(module->entry()->parameter(0)->origin()->metadata.op_name, "p['w']");
    EXPECT_EQ(module->entry()->root()->name(), "negate.7");
    EXPECT_EQ(module->entry()->root()->origin()->metadata,
              (Metadata{"neg", "jit(f)/neg", "f.py", 3}));
  }
}

TEST(StableHloTest, ListsDevicesWhereItsOrderDiffersFromHlos) {
  const Module module = ParseModule(R"(
    module attributes {mhlo.num_replicas = 2, mhlo.num_partitions = 2} {
      func.func @main(%x: tensor<1xi8>) -> tensor<4xi8> {
        %y = "stablehlo.all_gather"(%x) {all_gather_dim = 0,
            replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>,
            channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>}
            : (tensor<1xi8>) -> tensor<4xi8>
        return %y : tensor<4xi8> } })")
                            .value();
  EXPECT_THAT(ToString(module), HasSubstr("{{0,2,1,3}}"));
}

TEST(StableHloTest, ADeclarationMattersOnlyIfItIsCalled) {
  const std::string start =
      "func.func private @f(tensor<f32>)\nfunc.func @main(%x: tensor<f32>) { ";
  EXPECT_TRUE(ParseModule(start + "return }").ok());
  EXPECT_THAT(ParseModule(start + "call @f(%x) : (tensor<f32>) -> () return }").status().message(),
              HasSubstr("defines no function 'f'"));
}

TEST(StableHloTest, LeavesHloAlone) {
  EXPECT_FALSE(IsStableHlo("module { x = f32[] parameter(0) }"));
  EXPECT_FALSE(IsStableHlo("module { ROOT x = f32[] parameter(0) }"));
  EXPECT_TRUE(IsStableHlo("\xEF\xBB\xBF// A comment.\r\nmodule { func.func @main() { return } }"));
}

}  // namespace
}  // namespace hlojit
