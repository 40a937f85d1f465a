// Aliases, donors, and a custom call's options and layouts are values in the IR.
#include <string>

#include "gmock/gmock.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointee;

constexpr char kText[] = R"(
  HloModule m, input_output_alias={ {1}: (0, {}, must-alias) }, buffer_donor={ (1, {0}) }
  ENTRY e {
    x = f32[2,3] parameter(0)
    pair = (s32[], s32[]) parameter(1)
    y = (s32[], f32[2,3]) custom-call(pair, x), custom_call_target="f",
        output_to_operand_aliasing={{0}: (0, {1})}, api_version=API_VERSION_TYPED_FFI,
        operand_layout_constraints={(s32[], s32[]), f32[2,3]{0,1}},
        backend_config={uplo = 76 : ui8, scale = -2.5e-1 : f32, name = "a, b", fast, inner = {x = 1},
                        exact = false}
  })";

void ExpectTheValuesOfTheText(const Module& module) {
  EXPECT_THAT(module.config().aliases, ElementsAre(Alias{{1}, 0, {}, true}));
  EXPECT_THAT(module.config().donors, ElementsAre(Donor{1, {0}}));
  const Instruction& call = *module.entry()->root();
  const auto& attrs = call.attrs<CustomCallAttrs>();
  EXPECT_THAT(attrs.aliases, ElementsAre(Alias{{0}, 0, {1}}));
  EXPECT_EQ(attrs.api_version, ApiVersion::kTypedFfi);
  EXPECT_THAT(attrs.operand_layouts.value().at(1).layout(), ElementsAre(0, 1));

  const CustomCallOptions& options = call.call_options();
  EXPECT_THAT(options.Find<int64_t>("uplo"), Pointee(76));
  EXPECT_THAT(options.Find<double>("scale"), Pointee(-0.25));
  EXPECT_THAT(options.Find<std::string>("name"), Pointee(std::string("a, b")));
  EXPECT_THAT(options.Find<bool>("fast"), Pointee(true));
  EXPECT_THAT(options.Find<bool>("exact"), Pointee(false));
  EXPECT_EQ(options.Find<int64_t>("x"), nullptr);
  EXPECT_EQ(options.Find<double>("uplo"), nullptr);
}

TEST(TypedAttrsTest, SurviveTextProtosAndCloning) {
  const Module module = ParseModule(kText).value();
  ExpectTheValuesOfTheText(module);
  ExpectTheValuesOfTheText(module.Clone());
  ExpectTheValuesOfTheText(ParseModule(ToString(module)).value());
  ExpectTheValuesOfTheText(ParseModuleProto(SerializeModuleProto(module).value()).value());
}

TEST(TypedAttrsTest, TheOptionsFollowTheConfig) {
  Module module;
  Builder b(*module.AddComputation("main"));
  Instruction* call =
      b.OpWithShape(Opcode::kCustomCall, Shape(), {}, CustomCallAttrs{"f", R"({"n": 3})"});
  EXPECT_THAT(call->call_options().Find<int64_t>("n"), Pointee(3));
  call->set_attrs(CustomCallAttrs{"f", "any text at all: n = 3"});
  EXPECT_TRUE(call->call_options().values.empty());
}

TEST(TypedAttrsTest, CallsThatDifferOnlyInALayoutAreNotEqual) {
  CustomCallAttrs by_rows{.target = "f", .operand_layouts = {{Shape(ElementType::kF32, {2, 2})}}};
  CustomCallAttrs by_columns = by_rows;
  EXPECT_TRUE(by_rows == by_columns);
  by_columns.operand_layouts->front().set_layout({0, 1});
  EXPECT_FALSE(by_rows == by_columns);
}

TEST(TypedAttrsTest, AMalformedAliasIsReportedWhereItStands) {
  const auto parsed = ParseModule(
      "HloModule m, input_output_alias={ {}: (zero, {}) }\ne { x = f32[] parameter(0) }", "m.hlo");
  EXPECT_THAT(std::string(parsed.status().message()), HasSubstr("m.hlo:1:40: error: expected"));
}

TEST(TypedAttrsTest, AnAliasAmongTheHintsIsRefused) {
  Module module = ParseModule("e { x = f32[] parameter(0) }").value();
  module.config().opaque_attrs.emplace_back("input_output_alias", "{ {}: (0, {}) }");
  EXPECT_THAT(std::string(Verify(module).message()), HasSubstr("put it in the config's aliases"));
}

}  // namespace
}  // namespace hlojit
