#include "hlojit/hlo/text/shape_syntax.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/hlo/text/parsed_instruction.h"

namespace hlojit::text {
namespace {

constexpr absl::string_view kUnsupportedTypes[] = {"s1", "u1", "f6e3m2fn", "f6e2m3fn", "opaque"};

absl::Status UnknownType(absl::string_view word) {
  if (IsUnsupportedType(word)) {
    return Unimplemented("the type ", word, " is not supported");
  }
  std::vector<absl::string_view> names;
  for (ElementType type : kAllElementTypes) {
    if (type != ElementType::kTuple) names.push_back(Name(type));
  }
  // People know the types by their names in NumPy and MLIR.
  const std::string translated = absl::StrReplaceAll(word, {{"float", "f"},
                                                            {"uint", "u"},
                                                            {"int", "s"},
                                                            {"i", "s"},
                                                            {"complex", "c"},
                                                            {"bool", "pred"}});
  return InvalidArgument("unknown element type ", Quoted(word), DidYouMean(translated, names));
}

bool AtLayout(const Scanner& in) {
  if (in.Peek() != '{') return false;
  const char first = in.PeekSecond();
  return absl::ascii_isdigit(first) || first == ':' || first == '}';
}

// Reads what follows a layout's colon, and returns whether that moves elements.
bool ReadTiling(Scanner& in, int64_t rank) {
  while (in.ok() && in.Peek() != '}') {
    const absl::string_view key = in.PeekWord();
    // Bits per element, padding at the end, and the memory space.
    if (key == "E" || key == "L" || key == "S") {
      in.Take(1);
      in.Integers('(', ')');
      continue;
    }
    if (key != "T" || rank > 1) return true;
    // One tile on a line only pads its end.
    in.Take(1);
    if (in.Integers('(', ')').size() > 1 || in.Peek() == '(') return true;
  }
  return false;
}

void ReadLayout(Scanner& in, Shape& shape) {
  const absl::string_view start = in.rest();
  Scanner layout = in;
  in.RawValue();
  DimVector minor_to_major;
  layout.Expect('{');
  if (absl::ascii_isdigit(layout.Peek())) {
    do {
      minor_to_major.push_back(layout.Integer());
    } while (layout.Accept(','));
  }
  if (layout.Accept(':')) {
    Scanner extras = layout;
    shape.set_tiled(ReadTiling(extras, shape.rank()) || !extras.ok());
  } else {
    layout.Expect('}');
  }
  in.Check(layout.error_place(), layout.error());
  in.Check(in.Since(start), SetLayout(shape, minor_to_major));
}

Shape ReadArrayShape(Scanner& in, bool before_literal) {
  const absl::string_view start = in.rest();
  const absl::string_view word = in.Word("a shape");
  const std::optional<ElementType> type = ElementTypeNamed(word);
  if (!type || type == ElementType::kTuple) {
    in.Check(word, UnknownType(word));
    return {};
  }
  DimVector dims;
  absl::InlinedVector<bool, 8> dynamic;
  in.List('[', ']', [&] {
    if (in.Peek() == '?') {
      in.Fail(in.Take(1), "a dimension needs a size, or a bound such as <=128\n",
              "note: export the module for fixed shapes");
    }
    dynamic.push_back(in.Accept("<="));
    dims.push_back(in.Integer());
  });
  Shape shape(*type, dims);
  in.Check(in.Since(start), CheckLimits(shape));
  if (!in.ok()) return {};
  for (int64_t d = 0; d < shape.rank(); ++d) shape.set_dynamic(d, dynamic[d]);
  if (AtLayout(in) && !(before_literal && in.AfterSpace())) ReadLayout(in, shape);
  return shape;
}

}  // namespace

bool IsUnsupportedType(absl::string_view name) {
  return std::ranges::count(kUnsupportedTypes, name) > 0;
}

bool AtShape(const Scanner& in) {
  return in.Peek() == '(' || (IsNameStart(in.Peek()) && in.PeekSecond() == '[');
}

Shape ReadShape(Scanner& in, bool before_literal) {
  if (in.Peek() != '(') return ReadArrayShape(in, before_literal);
  const Scanner::Nested nested(in);
  std::vector<Shape> elements;
  in.List('(', ')', [&] { elements.push_back(ReadShape(in, before_literal)); });
  return Shape::Tuple(std::move(elements));
}

void AppendShape(const Shape& shape, bool layouts, std::string& out) {
  if (!shape.is_tuple()) {
    out += shape.ToString();
    if (layouts && !std::ranges::is_sorted(shape.layout(), std::greater())) {
      absl::StrAppend(&out, "{", absl::StrJoin(shape.layout(), ","), "}");
    }
    return;
  }
  const auto append = [&](std::string* to, const Shape& element) {
    AppendShape(element, layouts, *to);
  };
  absl::StrAppend(&out, "(", absl::StrJoin(shape.elements(), ", ", append), ")");
}

}  // namespace hlojit::text
