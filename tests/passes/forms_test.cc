#include "hlojit/passes/forms.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/passes/pipeline.h"

namespace hlojit {
namespace {

using ::testing::HasSubstr;

struct Breach {
  Form form;  // The first whose promise it breaks.
  const char* promise;
  const char* entry;
};

constexpr char kCallees[] = R"(
  add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
  less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT }
  same { a = f32[40,40] parameter(0) }
  never { a = f32[40,40] parameter(0)  no = pred[] constant(false) }
  ENTRY main { x = f32[40,40] parameter(0)  zero = f32[] constant(0)  i = s32[] parameter(1) )";

constexpr Breach kBreaches[] = {
    {Form::kCore, "only core ops", "y = copy(x)"},
    {Form::kCore, "calls are inlined", "y = call(x), to_apply=same"},
    {Form::kCore, "no dynamic sizes", "y = f32[<=4] parameter(2)"},
    {Form::kCore, "no layouts", "y = f32[40,40]{0,1} negate(x)"},
    {Form::kCore, "complex numbers", "y = negate(c64[4] parameter(2))"},
    {Form::kCore, "empty arrays", "y = negate(f32[0] parameter(2))"},
    {Form::kCore, "tokens", R"(y = token[] custom-call(), custom_call_target="f")"},
    {Form::kCore, "has its value", "y = f32[4] constant({...})"},
    {Form::kCore, "whole bytes", "y = u4[8] bitcast-convert(i)"},
    {Form::kCore, "the result's dimensions", "y = clamp(zero, x, zero)"},
    {Form::kCore, "stand for other ops",
     R"(y = f32[40,40] custom-call(x), custom_call_target="Sharding")"},
    {Form::kCore, "scalar elementwise code", R"(y = reduce(x, zero), dimensions={0}, to_apply={
       a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] reshape(f32[1] reshape(b)) })"},
    {Form::kCore, "one tuple of arrays", "y = while(x), condition=never, body=same"},

    {Form::kNormal, "f32 or wider", "y = negate(bf16[4] parameter(2))"},
    {Form::kNormal, "one float type", "y = f64[] add(zero, f64[] parameter(2))"},
    {Form::kNormal, "f32 or wider", R"(h = f16[40,40] convert(x)
       y = f16[40,40] dot(h, h), lhs_contracting_dims={1}, rhs_contracting_dims={0})"},

    {Form::kFused, "is a fusion", "y = negate(x)"},
    {Form::kFused, "the last dimension", "y = sort(x), dimensions={0}, to_apply=less"},
    {Form::kFused, "one element at a time", R"(y = f32[40,40] fusion(x), kind=kLoop, calls={
       a = f32[40,40] parameter(0)  s = sort(a), dimensions={1}, to_apply=less })"},
    {Form::kFused, "only as its root", R"(y = f32[40,40] fusion(x, zero), kind=kLoop, calls={
       a = f32[40,40] parameter(0)  z = f32[] parameter(1)
       s = reduce-window(a, z), window={size=1x40 pad=0_0x39_0}, to_apply=add  n = negate(s) })"},
    {Form::kFused, "the same dimensions", R"(y = fusion(x, zero), kind=kLoop, calls={
       a = f32[40,40] parameter(0)  z = f32[] parameter(1)  t = tuple(negate(a), negate(z)) })"},
    {Form::kFused, "for nothing else", R"(y = f32[40,40] fusion(x, i), kind=kLoop, calls={
       a = f32[40,40] parameter(0)  j = s32[] parameter(1)  s = slice(a), slice={[0:30], [0:40]}
       u = f32[40,40] dynamic-update-slice(a, s, j, j) })"},
};

TEST(FormsTest, NamesTheBrokenPromise) {
  for (const auto& [form, promise, entry] : kBreaches) {
    SCOPED_TRACE(entry);
    const Module module = ParseModule(absl::StrCat(kCallees, entry, "}"), "m.hlo").value();
    const std::string message(VerifyForm(module, form).message());
    EXPECT_THAT(message, testing::AllOf(testing::StartsWith("m.hlo:"), HasSubstr(promise)));
    EXPECT_FALSE(VerifyForm(module, Form::kFused).ok());
    if (form == Form::kNormal) {
      EXPECT_TRUE(VerifyForm(module, Form::kCore).ok());
    }
  }
}

TEST(FormsTest, OnlyTheFusedFormHasFusions) {
  Module module = ParseModule("e { x = bf16[99] parameter(0)  y = tanh(x) }").value();
  ASSERT_TRUE(RunCpuPipeline(module).ok());
  EXPECT_TRUE(VerifyForm(module, Form::kFused).ok());
  EXPECT_THAT(std::string(VerifyForm(module, Form::kNormal).message()),
              HasSubstr("fusions are inlined"));
}

TEST(FormsTest, AFusionIsNotDeepEnoughToOverflowTheStack) {
  std::string text = "deep { x0 = f32[99] parameter(0)";
  for (int i = 0; i < 5000; ++i) absl::StrAppend(&text, " x", i + 1, " = negate(x", i, ")");
  text += "} ENTRY e { y = fusion(f32[99] parameter(0)), kind=kLoop, calls=deep }";
  EXPECT_THAT(std::string(VerifyForm(ParseModule(text).value(), Form::kFused).message()),
              HasSubstr("instructions deep"));
}

}  // namespace
}  // namespace hlojit
