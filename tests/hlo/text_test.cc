#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"

namespace hlojit {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using enum ElementType;

// A module whose line 8 is `line`, after some values and a reducer.
std::string With(absl::string_view line) {
  return absl::StrCat(R"(sum { a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] add(a, b) }
ENTRY main {
  v = f32[3] parameter(0)
  m = f32[2,3] parameter(1)
  s = f32[] parameter(2)
  p = pred[] parameter(3)
  i = s32[2] parameter(4)
)",
                      line, "\n}");
}

std::string Reprinted(std::string text, const PrintOptions& options = {}) {
  const absl::StatusOr<Module> module = ParseModule(std::move(text), "m.hlo");
  return module.ok() ? ToString(*module, options) : std::string(module.status().message());
}

absl::StatusOr<Literal> ParseLiteral(absl::string_view text, const Shape& shape) {
  const absl::StatusOr<Module> module =
      ParseModule(absl::StrCat("e { c = ", shape.ToString(), " constant(", text, ") }"), "m.hlo");
  if (!module.ok()) return module.status();
  return *module->entry()->root()->literal();
}

std::string Canonical(std::string text) {
  const std::string printed =
      Reprinted(std::move(text), {.annotations = false, .canonical_names = true});
  EXPECT_THAT(printed, StartsWith("HloModule"));
  return printed;
}

std::string Repeat(absl::string_view text, int count) {
  std::string repeated;
  while (count-- > 0) absl::StrAppend(&repeated, text);
  return repeated;
}

TEST(ParserTest, SpellingsOfOneProgramAgree) {
  const std::pair<const char*, const char*> kSame[] = {
      {"%r = f32[3]{0} add(f32[3]{0} %v, /*index=1*/ f32[3] v) // note", "r = f32[3] add(v, v)"},
      {"r = add(negate(v), f32[3] abs(v))",
       "a = f32[3] negate(v) b = f32[3] abs(v) r = f32[3] add(a, b)"},
      {"r = f32[2,3]{0,1:T(8,128)(2,1)S(1)} copy(m)", "r = f32[2,3] copy(m)"},
      {"r = f32[] reduce(v, s), to_apply={x = f32[] parameter(0) y = f32[] parameter(1) z = add(x, "
       "y)}, "
       "dimensions={0} u = f32[] call(r, r), to_apply=sum",
       "r = f32[] reduce(v, s), dimensions={0}, to_apply={a = f32[] parameter(0) b = f32[] "
       "parameter(1) "
       "ROOT c = f32[] add(a, b)} u = f32[] call(r, r), to_apply=sum"},
      {"r = negate(v), control-predecessors={%s, m}, sharding={devices=[2]<=[2]}, "
       "backend_config={\"a\":\"}\"}, frontend_attributes={k=#sdy.mesh<[]>}",
       "r = negate(v)"},
      {"r = less-than-or-equal-to(v, v)", "r = compare(v, v), direction=LE"},
      {"r = f32[1,2] constant(f32[1,2] { {1, 2} })", "r = f32[1,2] constant({{1 2,}})"},
      {"r = (s32[1,1], f32[]) constant((s32[1,1], f32[]) (s32[1,1] {{8}}, 2))",
       "r = (s32[1,1], f32[]) constant(({{8}}, 2))"},
      {"r = f32[1,1] dynamic-slice(m, i), dynamic_slice_sizes={1,1}",
       "a = slice(i), slice={[0:1]} b = slice(i), slice={[1:2]} "
       "r = dynamic-slice(m, s32[] reshape(a), s32[] reshape(b)), dynamic_slice_sizes={1,1}"},
      {"r = sort(i), dimensions={0}",
       "r = sort(i), dimensions={0}, to_apply={a = s32[] parameter(0) b = s32[] parameter(1) "
       "c = compare(a, b), direction=LT}"},
      {"a = tuple(v) b = tuple(negate(v)) r = tuple-select(p, a, b)",
       "a = tuple(v) b = tuple(negate(v)) x = get-tuple-element(a), index=0 "
       "y = get-tuple-element(b), index=0 r = tuple(select(p, x, y))"},
      {"r = cross-replica-sum(v), barrier=\"\", to_apply=sum", "r = all-reduce(v), to_apply=sum"},
      {"r = gather(m, i), output_window_dims={1}, elided_window_dims={0}, "
       "gather_dims_to_operand_dims={0}, index_vector_dim=1, window_bounds={1,3}",
       "r = gather(m, i), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, "
       "index_vector_dim=1, slice_sizes={1,3}"},
      {"a = ((f32[3]), f32[3], s32[]) reverse-start(v), dimensions={0} r = reverse-done(a)",
       "a = ((f32[3]), f32[3], s32[]) async-start(v), "
       "calls={x = f32[3] parameter(0) y = reverse(x), dimensions={0}} r = async-done(a)"},
      {"r = reduce-precision(v), exponent_bits=8589934592, mantissa_bits=4294967298",
       "r = reduce-precision(v), exponent_bits=2147483647, mantissa_bits=2147483647"},
  };
  for (const auto& [a, b] : kSame) EXPECT_EQ(Canonical(With(a)), Canonical(With(b))) << a;
}

TEST(ParserTest, ReadsFilesAsEditorsSaveThem) {
  const std::string text = With("r = negate(v) // \xC3\xA9");
  for (const std::string& saved :
       {"\xEF\xBB\xBF" + text, absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(text, {{"\n", "\r"}}), absl::StrReplaceAll(text, {{" ", "\t"}})}) {
    EXPECT_EQ(Canonical(saved), Canonical(text));
  }
}

TEST(ParserTest, ExpandsEverySpellingOfReplicaGroups) {
  const std::pair<const char*, const char*> kGroups[] = {
      {"[2,2]<=[4]", "{{0,1},{2,3}}"},
      {"[2,3]<=[3,2]T(1,0)", "{{0,2,4},{1,3,5}}"},
      {"mesh['a'=2,'b'=3] {'a'}", "{{0,3},{1,4},{2,5}}"},
      {"mesh['a'=2,'b'=2] {'b','a'}", "{{0,2,1,3}}"},
      {"mesh['a'=2,'b'=2], device_ids=(3,2,1,0) {'b'}", "{{3,2},{1,0}}"},
      {"mesh['a'=4] {'a':(1)2}", "{{0,2},{1,3}}"}};
  for (const auto& [compact, listed] : kGroups) {
    EXPECT_THAT(Reprinted(With(
                    absl::StrCat("r = all-reduce(v), replica_groups=", compact, ", to_apply=sum"))),
                HasSubstr(absl::StrCat("replica_groups=", listed, ",")));
  }
}

TEST(ParserTest, KeepsOriginsAndResolvesStackFrames) {
  const absl::StatusOr<Module> module = ParseModule(R"(HloModule m
FileNames 1 "a.py" 2 "C:\\b.py"
FunctionNames 1 "f"
FileLocations 1 {file_name_id=1 line=3} 2 {file_name_id=2 function_name_id=1 line=7}
StackFrames 1 {file_location_id=1 parent_frame_id=1} 2 {file_location_id=2 parent_frame_id=2}
e { %x = f32[] parameter(0), metadata={op_name="caf\303\251" other={1} stack_frame_id=2} })");
  ASSERT_TRUE(module.ok()) << module.status();
  const Origin& origin = *module->entry()->root()->origin();
  EXPECT_EQ(origin.name, "x");
  EXPECT_EQ(origin.range.line, 6);
  EXPECT_EQ(origin.range.column, 16);
  EXPECT_EQ(origin.metadata, (Metadata{"", "caf\xC3\xA9", "C:\\b.py", 7}));
  EXPECT_EQ(origin.stack->function, "f");
  EXPECT_EQ(origin.stack->caller->line, 3);
  EXPECT_EQ(origin.stack->caller->caller, nullptr);
}

TEST(ParserTest, AnErrorShowsTheLineAndACaret) {
  EXPECT_EQ(Reprinted(With("  r = f32[3] negat(v)")),
            "m.hlo:8:14: error: unknown opcode 'negat'\n"
            "  r = f32[3] negat(v)\n"
            "             ^~~~~\n"
            "note: did you mean 'negate'?");
}

TEST(ParserTest, ErrorsNameLineAndCause) {
  const std::pair<std::string, const char*> kErrors[] = {
      {"r = mul(v, v)", "HLO calls it multiply"},
      {"r = infeed(v)", "infeed is not supported"},
      {"r = float32[3] negate(v)", "did you mean 'f32'"},
      {"r = s1[3] convert(v)", "s1 is not supported"},
      {"r = f32[?] negate(v)", "needs a size"},
      {"value = negate(v) r = negate(valeu)", "'valeu' is not an instruction"},
      {"r = call(s, s), to_apply=summ", "did you mean 'sum'"},
      {"r = reverse(v), dimension={0}", "did you mean 'dimensions'"},
      {"r = reverse(v)", "needs the attribute dimensions"},
      {"r = reverse(v) dimensions={0}", "put a comma"},
      {"r = negate(v) metadata={}", "put a comma"},
      {"r = reverse(v), dimensions={0}, dimensions={0}", "given twice"},
      {"r = reduce(v, s), dimensions={0}", "needs the attribute to_apply"},
      {"r = conditional(p, v, v), true_computation=sum", "false_computation"},
      {"r = conditional(p), true_computation=sum, branch_computations={sum}", "cannot be combined"},
      {"r = compare(v, v), direction=LESS", "one of EQ, NE"},
      {"r = negate(v), control-predecessors={later}", "'later' is not"},
      {"r = negate(f32[4] v)", "v is f32[3], not f32[4]"},
      {"r = reshape(v)", "needs its result's shape"},
      {"v = negate(s)", "named 'v', on line 3"},
      {"r = f32[2,3]{0,0} copy(m)", "each of its 2 dimensions once"},
      {"r = reduce-window(m, s), window={size=1x1 stride=1}", "stride has 1 dimensions"},
      {"r = reduce-window(m, s), window={size=1x1 strid=1x1}", "did you mean 'stride'"},
      {"r = convolution(m, m), dim_labels=bf_io->bb", "b01f_01io->b01f"},
      {"r = all-reduce(v), replica_groups=[1,99999999]<=[99999999]", "1 to 65536 devices"},
      {"r = all-reduce(v), replica_groups=mesh['a'=4] {'a','a'}", "overlap"},
      {"r = all-reduce(v), replica_group={{0}}, to_apply=sum", "did you mean 'replica_groups'"},
      {"r = all-reduce(v), mode=flattened_id, to_apply=sum", "make it cross_replica"},
      {R"(r = f32[3] custom-call(v), custom_call_target="f", backend_confg="1")",
       "did you mean 'backend_config'"},
      {"r = f32[2] constant({1})", "has size 2, but the literal gives 1"},
      {"r = f32[9999999999999] constant({1})", "but the literal gives 1"},
      {"r = f32[2] constant(1)", "broadcast repeats a value"},
      {"r = f32[4294967296,4294967296] parameter(5)", "too large"},
      {"r = f32[1" + Repeat(",1", 64) + "] parameter(5)", "the limit is 64"},
      {"r = " + Repeat("(", 100000), "nested more than 100"},
      {"r = " + Repeat("negate(", 100000), "nested more than 100"},
      {"r =\xC2\xA0negate(v)", "not ASCII"},
      {"r = negate(v), metadata={op_name=\"a", "no closing quote"},
      {"r = negate(v) /* a", "no closing '*/'"},
  };
  for (const auto& [line, cause] : kErrors) {
    EXPECT_THAT(Reprinted(With(line)), AllOf(StartsWith("m.hlo:8:"), HasSubstr(cause)));
  }
}

TEST(ParserTest, RefusesAMisspeltDeviceCount) {
  EXPECT_THAT(Reprinted("HloModule m, replica_cout=2\ne { r = f32[] parameter(0) }"),
              HasSubstr("did you mean 'replica_count'"));
}

TEST(ParserTest, UnderstandsOlderNames) {
  EXPECT_THAT(Reprinted(With("r = all-reduce(v), all_reduce_id=3, to_apply=sum")),
              HasSubstr("channel_id=3"));
  EXPECT_THAT(Reprinted(With(R"(r = f32[3] custom-call(v), custom_call_target="f", opaque="x")")),
              HasSubstr(R"(backend_config="x")"));
}

TEST(ParserTest, NamesOtherFormats) {
  const std::pair<std::string, const char*> kFiles[] = {
      {"'#loc1 = loc(\"x\")\\nmodule {}'", "print() it"},
      {"{ lambda ; a:f32[]. let in (a,) }", "jaxpr"},
      {"```hlo\nHloModule m", "Markdown"},
      {std::string("\xFF\xFEH\0l\0", 6), "UTF-16"},
      {std::string("\0H\0l", 4), "UTF-16"},
      {"\n\x04name\x12\x04main", "has to end in .pb"},
      {"", "expected a computation"}};
  for (const auto& [text, cause] : kFiles) EXPECT_THAT(Reprinted(text), HasSubstr(cause));
}

TEST(ParserTest, LimitsInferredShapesToo) {
  std::string text = "t0 = tuple()";
  for (int i = 0; i < 70; ++i) absl::StrAppend(&text, " t", i + 1, " = tuple(t", i, ")");
  EXPECT_THAT(Reprinted(With(text)), HasSubstr("nested more than 64"));
}

TEST(ParserTest, EveryTruncationIsAnError) {
  const std::string text = With(R"(c = (c64[1], f16[]) constant(({(1, nan(0x1))}, -.5))
      a = all-reduce(v), replica_groups=mesh['a'=2] {'a'}, to_apply=sum, metadata={op_name="\""}
      r = reduce-window(m, s), window={size=1x2 pad=0_0x-1_1}, to_apply=sum)");
  ASSERT_TRUE(ParseModule(text).ok());
  for (size_t size = text.find("ENTRY") + 1; size < text.size(); ++size) {
    EXPECT_THAT(Reprinted(text.substr(0, size)), StartsWith("m.hlo:")) << size;
  }
}

TEST(LiteralTextTest, ReadsAndPrintsScalars) {
  const struct {
    ElementType type;
    const char* text;
    uint64_t bits;
    const char* printed;
  } kScalars[] = {
      {kPred, "1", 1, "true"},
      {kS4, "-8", 8, "-8"},
      {kS64, "-9223372036854775808", 0x8000000000000000, "-9223372036854775808"},
      {kU64, "18446744073709551615", 0xFFFFFFFFFFFFFFFF, "18446744073709551615"},
      {kF32, "-0", 0x80000000, "-0.0"},
      {kF32, "0.100000001", 0x3DCCCCCD, "0.1"},
      {kF32, "1E+3", 0x447A0000, "1000"},
      {kF32, "1e-999", 0, "0"},
      {kF32, "-inf", 0xFF800000, "-inf"},
      {kF32, "nan", 0x7FC00000, "nan"},
      {kF32, "-nan(0x1)", 0xFF800001, "-nan(0x1)"},
      // The shortest digits for a direct reader, 7.038531e-26, round wrongly through f64.
      {kF32, "7.03853069e-26", 0x15AE43FD, "7.0385307e-26"},
      {kF64, "18446744073709551616", 0x43F0000000000000, "1.8446744073709552e+19"},
      {kF16, "65519", 0x7BFF, "65504"},
      {kBF16, "3.14159", 0x4049, "3.14"},
      {kF8E4M3FNUZ, "nan", 0x80, "nan"}};
  for (const auto& [type, text, bits, printed] : kScalars) {
    const absl::StatusOr<Literal> literal = ParseLiteral(text, Shape(type));
    ASSERT_TRUE(literal.ok()) << literal.status();
    EXPECT_EQ(literal->Bits(0), bits) << text;
    EXPECT_EQ(ToString(*literal), printed);
  }
}

TEST(LiteralTextTest, RefusesWhatTheTypeCannotHold) {
  const std::pair<ElementType, const char*> kRefused[] = {{kPred, "2"},
                                                          {kS8, "128"},
                                                          {kS8, "-129"},
                                                          {kU8, "-1"},
                                                          {kU64, "18446744073709551616"},
                                                          {kS32, "1.5"},
                                                          {kS32, "true"},
                                                          {kS32, ""},
                                                          {kF16, "65520"},
                                                          {kF64, "1e999"},
                                                          {kF8E4M3FN, "500"},
                                                          {kF32, "nan(0x0)"},
                                                          {kF16, "nan(0x400)"},
                                                          {kF32, "1,5"},
                                                          {kF32, "0x10"},
                                                          {kC64, "1"}};
  for (const auto& [type, text] : kRefused)
    EXPECT_FALSE(ParseLiteral(text, Shape(type)).ok()) << text;
}

TEST(LiteralTextTest, EveryNarrowValueSurvivesPrinting) {
  for (ElementType type : kAllElementTypes) {
    if (BitWidth(type) == 0 || BitWidth(type) > 16) continue;
    Literal all(Shape(type, {int64_t{1} << BitWidth(type)}));
    for (int64_t i = 0; i < all.shape().dim(0); ++i) all.SetBits(i, i);
    EXPECT_TRUE(ParseLiteral(ToString(all), all.shape()).value() == all) << Name(type);
  }
}

TEST(LiteralTextTest, LeavesOutTheMiddleOfLongValues) {
  Literal array(Shape(kS32, {3, 10}));
  for (int i = 0; i < 30; ++i) array.SetBits(i, i);
  EXPECT_EQ(ToString(array, 12), "{{0, 1, 2, ..., 7, 8, 9}, ..., {20, 21, 22, ..., 27, 28, 29}}");
  EXPECT_EQ(ToString(Literal(Shape(kF32, {2, 0}))), "{{}, {}}");
}

TEST(PrinterTest, MakesNamesValidAndUnique) {
  Module module;
  Computation* main = module.AddComputation("2 main");
  module.set_entry(main);
  for (const char* name : {"x", "x", "x.1", "a*b", "inf", "f32", "__a", ""}) {
    main->set_root(main->Add(Opcode::kTuple, Shape(), {}));
    main->root()->set_name(name);
  }
  EXPECT_EQ(
      absl::StrReplaceAll(ToString(module), {{" = () tuple()\n", ""}}),
      "HloModule module\n\nENTRY _2_main {\n  x  x.2  x.1  a_b  %inf  f32_  x_a  ROOT tuple}\n");
}

TEST(PrinterTest, WithoutAnnotationsKeepsOnlyTheLayoutsOfBitcasts) {
  EXPECT_THAT(Reprinted(With("a = f32[2,3]{0,1} copy(m), metadata={op_name=\"a\"}\n"
                             "b = f32[2,3]{0,1} copy(a), sharding={replicated}\n"
                             "c = f32[3,2]{0,1} bitcast(b) d = f32[3] constant({1, 2, 3})"),
                        {.annotations = false, .max_constant_elements = 2}),
              HasSubstr("  a = f32[2,3] copy(m)\n  b = f32[2,3]{0,1} copy(a)\n"
                        "  c = f32[3,2]{0,1} bitcast(b)\n  ROOT d = f32[3] constant({...})\n"));
}

}  // namespace
}  // namespace hlojit
