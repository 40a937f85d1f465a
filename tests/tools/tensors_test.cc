#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/tests/tools/scratch_folder.h"
#include "hlojit/tools/tensors/arguments.h"
#include "hlojit/tools/tensors/formats.h"
#include "hlojit/tools/tensors/tensor_file.h"

namespace hlojit {
namespace {

using ::testing::HasSubstr;
using std::string_literals::operator""s;

std::string Npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string Npy(const std::string& descr, const std::string& shape, const std::string& data) {
  return Npy("{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n",
             data);
}

std::string Safetensors(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

std::string Entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return absl::StrCat("\"", name, R"(":{"dtype":")", dtype, R"(","shape":)", shape,
                      R"(,"data_offsets":)", offsets, "}");
}

// The arguments' numbers and then the notes, or the error.
std::string Bind(const std::string& parameters, const std::vector<std::string>& inputs) {
  const Module module = ParseModule("ENTRY main {\n" + parameters + "\n}", "m.hlo").value();
  const absl::StatusOr<BoundArguments> bound = BindArguments(*module.entry(), inputs);
  if (!bound.ok()) return std::string(bound.status().message());
  std::vector<std::string> words;
  for (const Literal& leaf : Literal::Tuple(bound->values).Leaves()) {
    if (leaf.shape().is_token()) continue;
    const int64_t count = leaf.shape().element_count() * (IsComplex(leaf.shape().type()) ? 2 : 1);
    for (int64_t i = 0; i < count; ++i) {
      words.push_back(absl::StrCat(static_cast<double>(leaf.Number(i))));
    }
  }
  for (const std::string& note : bound->notes) words.push_back("note: " + note);
  return absl::StrJoin(words, " ");
}

class TensorsTest : public ScratchFolderTest {
 protected:
  static std::string BindBytes(const std::string& shape, const std::string& bytes) {
    Write("t", bytes);
    return Bind("p = " + shape + " parameter(0)", {"t"});
  }
};

struct FileCase {
  std::string shape;
  std::string bytes;
  std::string expected;
};

TEST_F(TensorsTest, ReadsEverySpelling) {
  const std::string header = "{'descr': '<u2', 'fortran_order': False, 'shape': (1,), }\n";
  const FileCase cases[] = {
      {"f32[2,3]", Read("x.npy"), "1 2 3 4 5 6"},
      {"s16[2,3,2]", Read("fortran.npy"), "0 1 2 3 4 5 6 7 8 9 10 11"},
      {"u16[1]", Npy(header, "\x01\x02", 2), "513"},
      {"u16[1]", Npy(header, "\x01\x02", 3), "513"},
      {"u8[1,2]", Npy(R"({"shape":(1L, 2L),"fortran_order" :True,"descr":"u1"})", "ab"), "97 98"},
      {"c64[]", Npy(">c8", "()", "\x3f\x80\0\0\xc0\0\0\0"s), "1 -2"},
      {"f32[2,0]", Npy("<f4", "(2, 0)", ""), ""},
      {"bf16[]", Npy("<V2", "()", "\xc0\x3f"), "1.5"},
      {"bf16[]", Npy("|V2", "()", "\xc0\x3f"), "1.5"},
      {"f8e5m2[]", Npy("<f1", "()", "\x3e"), "1.5"},
      {"f8e5m2[]", Npy("|V1", "()", "\x3e"), "1.5"},
      {"s4[3]", Npy("<V1", "(3,)", "\x07\x0f\xf8"), "7 -1 -8"},
      {"pred[3]", Npy("|b1", "(3,)", "\0\x01\xfe"s), "0 1 1"},
      {"bf16[1]",
       Safetensors(R"({"__metadata__":{"a":"[[\"["},)" + Entry("p", "BF16", "[1]", "[0,2]") + "} ",
                   "\xc0\x3f"),
       "1.5"},
      {"(u8[], s8[])",
       Safetensors(
           "{" + Entry("1", "I8", "[]", "[0,1]") + "," + Entry("0", "U8", "[]", "[1,2]") + "}",
           "\xff\x02"),
       "2 -1"},
  };
  for (const auto& [shape, bytes, expected] : cases) EXPECT_EQ(BindBytes(shape, bytes), expected);
}

TEST_F(TensorsTest, NamesTheFaultOfAFile) {
  const auto one = [](const std::string& dtype, const std::string& shape,
                      const std::string& offsets) {
    return Safetensors("{" + Entry("p", dtype, shape, offsets) + "}", "abcd");
  };
  std::string damaged = Read("positional.npz");
  damaged[damaged.find("\x93NUMPY") + 130] ^= 1;
  const FileCase cases[] = {
      {"f32[]", "", "t: error: the file is empty"},
      {"f32[]", "1.0, 2.0, 3.0\n", "t: error: not a .npy, .npz or .safetensors file"},
      {"f32[]", Npy("{}", "", 4), ".npy version 4 is unknown"},
      {"f32[]", Npy("<f4", "(2,)", "abcd"),
       "gives f32[2], which takes 8 bytes, but the data has 4"},
      {"f32[]", Npy("<f4", "()", "abcde"), "gives f32[], which takes 4 bytes, but the data has 5"},
      {"f32[]", Npy("<f4", "(-1, -1)", "abcd"), "the impossible shape f32[-1,-1]"},
      {"f32[]", Npy("<f4", "(4611686018427387904, 4)", ""), "the impossible shape"},
      {"f32[]", Npy("<f4", "(1.5,)", "abcd"), "no valid 'shape'"},
      {"f32[]", Npy("|O\x1b", "()", "abcd"), R"(the dtype '|O\x1b' is not a number type)"},
      {"f32[]", Npy("{'descr': [('a', '<f4')]}", ""), "the array is structured"},
      {"f32[]", Npy("{'descr': '<f4', 'shape': ()}", "abcd"), "no valid 'fortran_order'"},
      {"f16[]", Npy("|V2", "()", "ab"), "is f16[], but t is raw 2-byte elements []"},
      {"bf16[]", Npy("<u2", "()", "ab"), "is bf16[], but t is u16[]"},
      {"bf16[2]", Npy("|V2", "()", "ab"), "is bf16[2], but t is bf16[]"},
      {"f8e4m3fn[]", Npy("<f1", "()", "a"), "is f8e4m3fn[], but t is f8e5m2[]"},
      {"s4[2]", Npy("|V1", "(2,)", "\x01\xf7"), "0xf7 at element 1"},
      {"u2[]", Npy("|V1", "()", "\xff"), "0xff at element 0"},
      {"f32[]", damaged, "t: error: 'arr_0': bad .npz archive: CRC error"},
      {"f32[]", one("F32", "[2]", "[0,8]"), "'p': the header gives the bytes from 0 to 8, but"},
      {"f32[]", one("F32", "[2]", "[0,4]"), "which takes 8 bytes, but the data has 4"},
      {"f32[]", one("F16", "[]", "[2,4]"), "begins at byte 2 instead of 0"},
      {"f32[]", one("F16", "[]", "[0,2]"), "accounts for 2 bytes, but the data has 4"},
      {"f32[]", one("F32", "[]", "[0]"), "needs a dtype, a shape and two data_offsets"},
      {"f32[]", one("F128", "[]", "[0,4]"), "the dtype 'F128' is not supported"},
      {"f32[]", Safetensors("{]", ""), "header is not JSON"},
      {"f32[]", Safetensors(R"({"a":)" + std::string(100, '['), ""), "nested too deeply"},
  };
  for (const auto& [shape, bytes, expected] : cases) {
    EXPECT_THAT(BindBytes(shape, bytes), HasSubstr(expected));
  }
}

TEST_F(TensorsTest, RefusesEveryTruncation) {
  for (const std::string& bytes :
       {Read("x.npy"), Read("named.npz"),
        Safetensors("{" + Entry("p", "U8", "[2]", "[0,2]") + "}", "ab")}) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      Write("t", bytes.substr(0, size));
      EXPECT_FALSE(ReadTensorFile("t").ok()) << size << " bytes of " << bytes.substr(0, 6);
    }
  }
}

TEST_F(TensorsTest, WritesWhatTheFormatsSpecify) {
  for (const char* name : {"x.npy", "n.npy"}) {
    EXPECT_EQ(SerializeNpy(ParseNpy(Read(name))->value), Read(name));
  }
  EXPECT_THAT(SerializeNpy(Literal(Shape(ElementType::kF8E5M2, {3}))),
              HasSubstr("{'descr': '|V1', 'fortran_order': False, 'shape': (3,), }"));
  EXPECT_EQ(SerializeSafetensors({Literal::Scalar(ElementType::kBF16, 1.5)}).value(),
            Safetensors("{" + Entry("0", "BF16", "[]", "[0,2]") + "}  ", "\xc0\x3f"));
  EXPECT_EQ(WriteTensorFile("a.safetensors", {Literal(Shape(ElementType::kS4))}).message(),
            "a.safetensors: error: cannot store s4[] as .safetensors; use .npz");
  EXPECT_TRUE(ParseNpz(SerializeNpz({}).value()).value().empty());
}

TEST_F(TensorsTest, EveryTypeSurvivesAnArchive) {
  for (const ElementType type : kAllElementTypes) {
    if (KindOf(type) == TypeKind::kNoData) continue;
    Literal array(Shape(type, {2, 2}));
    array.SetNumber(1, 1);
    ASSERT_TRUE(WriteTensorFile("a.npz", {array}).ok());
    EXPECT_EQ(InterpretAs(ReadTensorFile("a.npz").value()[0], array.shape()).value(), array);
  }
}

TEST_F(TensorsTest, BindsByPositionAndByName) {
  const std::string parameters = "x.1 = f32[2,3] parameter(0)\nn = s32[] parameter(1)";
  const std::string values = "1 2 3 4 5 6 7";
  const std::string unused = " note: these tensors name no parameter: 'step' in named.npz";
  Write("lr=1.npy", Read("x.npy"));
  const std::pair<std::vector<std::string>, std::string> good[] = {
      {{"x.npy", "n.npy"}, values},
      {{"n=7", "lr=1.npy"}, values},
      {{"n.npy", "x=x.npy"}, values},
      {{"positional.npz"}, values},
      {{"numbered.npz"}, values},
      {{"named.npz"}, values + unused},
      {{"n=-1", "named.npz"}, "1 2 3 4 5 6 -1" + unused},
      {{"unnamed.npz"},
       values + " note: no key of unnamed.npz names a parameter, so its tensors are taken in the "
                "order stored: 'second', 'first'"},
  };
  for (const auto& [inputs, expected] : good) EXPECT_EQ(Bind(parameters, inputs), expected);
  const std::pair<std::vector<std::string>, std::string> bad[] = {
      {{"n.npy", "x.npy"}, "error: parameter 0 (x.1) is f32[2,3], but n.npy is s32[]"},
      {{"x.npy"},
       "too few inputs: expected 2, found 1; there is none for parameter 1 (n), which is s32[]"},
      {{"positional.npz", "n.npy"},
       "too many inputs: expected 2, found 3; no parameter is left for n.npy"},
      {{"m=1"}, "no parameter is named 'm'\nnote: the parameters are x.1: f32[2,3], n: s32[]"},
      {{"n=1", "n=2"}, "parameter 1 (n) is given twice: by n=1 and by n=2"},
      {{"x=1", "n=1"}, "parameter 0 (x.1) is f32[2,3], but x=1 is f32[]"},
      {{"x=named.npz"}, "but named.npz is 3 arrays"},
      {{"x=absent.npy"}, "absent.npy: error: cannot read: No such file or directory"},
  };
  for (const auto& [inputs, expected] : bad)
    EXPECT_THAT(Bind(parameters, inputs), HasSubstr(expected));
}

TEST_F(TensorsTest, KnowsTuplesAndPytreePaths) {
  EXPECT_EQ(Bind("p = (s32[], token[], (s32[], s8[])) parameter(0)", {"p.2.1=3", "n.npy", "p.0=1"}),
            "1 7 3");
  const std::string pytree = R"(
    params__a____w__.1 = s8[] parameter(0)
    b = s8[] parameter(1), metadata={op_name="params[\'b\'][\'w\']"}
    c = s8[] parameter(2), metadata={op_name="state['b']['w']"})";
  EXPECT_EQ(Bind(pytree, {"state['b']['w']=3", "params.b.w=2", "a.w=1"}), "1 2 3");
  EXPECT_THAT(Bind(pytree, {"b.w=1"}), HasSubstr("no parameter is named 'b.w'"));
  EXPECT_EQ(Bind("p__a___0___w__.1 = s8[] parameter(0) p__b___1_.1 = s8[] parameter(1)",
                 {"p.b.1=2", "a.0.w=1"}),
            "1 2");
}

TEST_F(TensorsTest, ReadsScalars) {
  const FileCase good[] = {
      {"f32[]", ".5", "0.5"},    {"f32[]", "-inf", "-inf"},
      {"f16[]", "2049", "2048"}, {"pred[]", "True", "1"},
      {"s8[]", "-128", "-128"},  {"c64[]", "(1, -2)", "1 -2"},
      {"c128[]", "3", "3 0"},    {"u64[]", "18446744073709551615", "1.84467e+19"},
  };
  for (const auto& [shape, text, expected] : good) {
    EXPECT_EQ(Bind("p = " + shape + " parameter(0)", {"p=" + text}), expected);
  }
  const FileCase bad[] = {
      {"s8[]", "128", "out of range"},
      {"u8[]", "-1", "out of range"},
      {"f16[]", "1e5", "out of range"},
      {"f64[]", "1e999", "out of range"},
      {"f4e2m1fn[]", "100", "out of range"},
      {"f4e2m1fn[]", "nan", "out of range"},
      {"f8e4m3fn[]", "inf", "out of range"},
      {"s32[]", "1.5", "no s32"},
      {"f32[]", "0,5", "no f32"},
      {"pred[]", "2", "no pred"},
      {"c64[]", "(1,2,3)", "no c64"},
  };
  for (const auto& [shape, text, expected] : bad) {
    EXPECT_THAT(Bind("p = " + shape + " parameter(0)", {"p=" + text}),
                HasSubstr(absl::StrCat("but the value is '", text, "', which is ", expected)));
  }
}

}  // namespace
}  // namespace hlojit
