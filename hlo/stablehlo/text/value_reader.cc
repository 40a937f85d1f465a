#include "hlojit/hlo/stablehlo/text/value_reader.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "hlojit/hlo/element.h"
#include "hlojit/hlo/stablehlo/text/elements.h"
#include "hlojit/hlo/stablehlo/types.h"

namespace hlojit::stablehlo {
namespace {

using text::Quoted;
using text::Scanner;

// StableHLO's attributes of the form #stablehlo.NAME<key = value, ...> that change a result.
constexpr absl::string_view kStructs[] = {"channel_handle",       "dot",        "gather",
                                          "output_operand_alias", "ragged_dot", "scatter"};

}  // namespace

size_t IdentifierLength(absl::string_view text) {
  const auto belongs = [](char c) { return text::IsNameCharacter(c) || c == '$'; };
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

template <typename T>
T ValueReader::Checked(absl::string_view start, absl::StatusOr<T> value) {
  in_.Check(in_.Since(start), value.status());
  return std::move(value).value_or(T());
}

// ---- Types

Shape ValueReader::ReadType() {
  const Scanner::Nested nested(in_, kMaxSyntaxDepth);
  const absl::string_view start = in_.rest();
  const bool is_of_dialect = in_.Accept('!');
  const absl::string_view word = in_.Word("a type");
  if (word == "tensor") return ReadTensorType();
  if (word == "tuple" || word == "stablehlo.future") {
    std::vector<Shape> elements;
    in_.List('<', '>', [&] { elements.push_back(ReadType()); });
    return Checked(start, TupleOf(std::move(elements)));
  }
  if (word == "complex") {
    in_.Expect('<');
    const Shape component = ReadType();
    in_.Expect('>');
    return Checked(start, ComplexOf(component));
  }
  if (word == "stablehlo.token" || word == "mhlo.token") return Shape(ElementType::kToken);
  if (const auto alias = type_aliases_.find(word); is_of_dialect && alias != type_aliases_.end()) {
    return alias->second;
  }
  if (const TypeRow* row =
          FindType(&TypeRow::text, word.substr(absl::StartsWith(word, "si") ? 1 : 0))) {
    return Shape(row->type);
  }
  in_.Check(word, absl::StartsWith(word, "quant.")
                      ? Unimplemented("quantized types are not supported")
                      : Unimplemented("the type ", Quoted(word), " is not supported"));
  return {};
}

Shape ValueReader::ReadTensorType() {
  const absl::string_view start = in_.rest();
  in_.Expect('<');
  if (in_.Peek() == '*') in_.Check(in_.Take(1), Unimplemented("a tensor has to have a known rank"));
  DimVector dims;
  while (in_.Peek() == '?' || absl::ascii_isdigit(in_.Peek())) {
    dims.push_back(in_.Accept('?') ? kUnknownSize : in_.Integer());
    in_.Expect('x');
  }
  const Shape element = ReadType();
  const DimVector bounds = in_.Accept(',') ? ReadBounds() : DimVector();
  in_.Expect('>');
  return Checked(start, TensorOf(element, dims, bounds));
}

// `#stablehlo.bounds<4, ?>`, or `#stablehlo.type_extensions<bounds = [4, ?]>`.
DimVector ValueReader::ReadBounds() {
  DimVector bounds;
  const auto read_one = [&] { bounds.push_back(in_.Accept('?') ? kUnknownSize : in_.Integer()); };
  in_.Expect('#');
  const absl::string_view name = in_.Word("the tensor's bounds");
  if (absl::EndsWith(name, ".bounds")) {
    in_.List('<', '>', read_one);
  } else if (absl::EndsWith(name, ".type_extensions")) {
    for (const char* token : {"<", "bounds", "="}) in_.Expect(token);
    in_.List('[', ']', read_one);
    in_.Expect('>');
  } else {
    in_.Check(name,
              Unimplemented("a tensor with the encoding ", Quoted(name), " is not supported"));
  }
  return bounds;
}

std::vector<Shape> ValueReader::ReadTypes() {
  if (in_.Peek() != '(') return {ReadType()};
  std::vector<Shape> types;
  in_.List('(', ')', [&] { types.push_back(ReadType()); });
  return types;
}

// ---- Attributes

absl::string_view ValueReader::ReadString() {
  if (in_.Peek() != '"') in_.Expected("a string in quotes");
  const absl::string_view text = in_.rest();
  std::string value;
  for (size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == '"') {
      in_.Take(i + 1);
      return program_.Keep(value);
    }
    const absl::string_view next = text.substr(i + 1, 2);
    uint8_t byte = 0;
    if (text[i] != '\\' || next.size() < 2) {
      value += text[i];
    } else if (const size_t named = absl::string_view("\\\"nt").find(next[0]); named != text.npos) {
      value += "\\\"\n\t"[named];
      ++i;
    } else if (std::from_chars(next.begin(), next.end(), byte, 16).ptr == next.end()) {
      value += static_cast<char>(byte);
      i += 2;
    } else {
      in_.Fail(text.substr(i, 2), "this escape means nothing\nnote: a backslash is written \\\\");
    }
  }
  in_.Fail(text.substr(0, 1), "this string has no closing quote");
  return {};
}

absl::string_view ValueReader::ReadSymbol() {
  in_.Expect('@');
  if (in_.Peek() == '"') return ReadString();
  const size_t length = IdentifierLength(in_.rest());
  if (length == 0) in_.Expected("a name");
  return program_.Keep(in_.Take(length));
}

void ValueReader::SkipAngleBrackets() {
  const absl::string_view first = in_.rest().substr(0, 1);
  in_.Expect('<');
  for (int64_t depth = 1; depth > 0 && in_.ok();) {
    if (in_.AtEnd()) {
      in_.Fail(first, "this '<' is never closed");
    } else if (in_.Peek() == '"') {
      ReadString();
    } else if (!in_.Accept("->")) {
      const char next = in_.Take(1)[0];
      depth += (next == '<') - (next == '>');
    }
  }
}

const Attribute* ValueReader::Integer(int64_t value) {
  return program_.Keep(Attribute{Number{ElementType::kS64, static_cast<long double>(value)}});
}

const Attribute* ValueReader::Integers(DimSpan values) {
  List list;
  for (const int64_t value : values) list.push_back(Integer(value));
  return program_.Keep(Attribute{std::move(list)});
}

// The type comes after the number, so the number is read second.
Attribute ValueReader::ReadNumber(bool has_type) {
  Scanner at_number = in_;
  const absl::string_view start = in_.rest();
  const absl::string_view digits = in_.Take(in_.PeekNumber().size());
  Shape type(absl::StrContains(digits, '.') ? ElementType::kF64 : ElementType::kS64);
  if (has_type && in_.Accept(':')) type = ReadType();
  if (!type.is_scalar() || IsComplex(type.type())) {
    in_.Fail(in_.Since(start), "a number cannot have this type");
  }
  if (!in_.ok()) return {};
  const Element element = {type.type(), ReadElement(at_number, type.type())};
  in_.Check(at_number.error_place(), at_number.error());
  return {Number{element.type, element.Number()}};
}

const Attribute* ValueReader::ReadAttribute(bool numbers_have_types) {
  const Scanner::Nested nested(in_, kMaxSyntaxDepth);
  const absl::string_view start = in_.rest();
  const char first = in_.Peek();
  Attribute attribute;
  if (first == '"' || first == '@') {
    attribute.value = first == '"' ? ReadString() : ReadSymbol();
  } else if (first == '-' || absl::ascii_isdigit(first)) {
    attribute = ReadNumber(numbers_have_types);
  } else if (first == '[') {
    List& list = attribute.value.emplace<List>();
    in_.List('[', ']', [&] { list.push_back(ReadAttribute()); });
  } else if (first == '{') {
    ReadDictionary(attribute.value.emplace<Dictionary>());
  } else if (first == '<') {
    SkipAngleBrackets();
  } else if (first == '(') {  // A function's type, which its region repeats.
    ReadTypes();
    in_.Expect("->");
    ReadTypes();
  } else if (in_.Accept('#')) {
    if (const auto alias = attribute_aliases_.find(in_.PeekWord());
        alias != attribute_aliases_.end()) {
      in_.Word("");
      return alias->second;
    }
    attribute = ReadDialectAttribute();
  } else if (in_.AcceptWord("dense_resource")) {
    return ReadResource();
  } else if (in_.AcceptWord("dense")) {
    in_.Expect('<');
    Scanner at_elements = in_;
    if (in_.Take(in_.rest().find('>')); !in_.Accept('>')) {
      in_.Fail(start.substr(0, 6), "this '<' is never closed");
    }
    in_.Expect(':');
    const Shape type = ReadType();
    if (in_.ok()) attribute.value = ReadDenseElements(at_elements, type);
    at_elements.Expect('>');
    in_.Check(at_elements.error_place(), at_elements.error());
  } else if (in_.AcceptWord("array")) {
    in_.Expect('<');
    const Shape element = ReadType();
    if (!element.is_scalar() || IsComplex(element.type())) {
      in_.Fail(in_.Since(start), "an array holds real numbers");
    }
    std::vector<uint64_t> bits;
    while (in_.Accept(bits.empty() ? ':' : ',')) bits.push_back(ReadElement(in_, element.type()));
    in_.Expect('>');
    if (!in_.ok()) return program_.Keep(attribute);
    Literal array(element.WithDims({std::ssize(bits)}));
    for (size_t i = 0; i < bits.size(); ++i) array.SetBits(i, bits[i]);
    attribute.value = Tensor{array.shape(), array};
  } else if (ReadOptionalLocation() == nullptr) {
    in_.Accept('!');
    const absl::string_view word = in_.Word("a value");
    if (word == "true" || word == "false" || word == "unit") {
      attribute.value = Number{ElementType::kPred, word == "false" ? 0.0L : 1.0L};
    } else if (in_.Peek() == '<' && !in_.AfterSpace()) {
      SkipAngleBrackets();
    } else {
      attribute.value = program_.Keep(word);
    }
  }
  return program_.Keep(std::move(attribute));
}

Attribute ValueReader::ReadDialectAttribute() {
  const absl::string_view name = in_.Word("an attribute's name");
  const absl::string_view dialect = name.substr(0, name.find('.'));
  const absl::string_view kind = name.substr(std::min(dialect.size() + 1, name.size()));
  const bool is_ours = dialect == "stablehlo" || dialect == "chlo" || dialect == "mhlo";
  if (const Attribute* known = dialect == "sdy" ? AcceptShardyAttribute(kind) : nullptr) {
    return *known;
  }
  Dictionary fields;
  if (is_ours && kind.empty()) {  // #stablehlo<comparison_direction LT>
    in_.Expect('<');
    in_.Word("the name of an enum");
    const absl::string_view value = program_.Keep(in_.Word("the enum's value"));
    in_.Expect('>');
    return {value};
  }
  if (is_ours && kind == "conv") {
    in_.Expect('<');
    if (in_.AcceptWord("raw")) {
      do {
        const absl::string_view key = program_.Keep(in_.Word("a key"));
        in_.Expect('=');
        fields.emplace_back(key, ReadAttribute());
      } while (in_.Accept(','));
    } else {
      ReadConvolutionLabels(fields);
    }
    in_.Expect('>');
    return {std::move(fields)};
  }
  if (is_ours && std::ranges::count(kStructs, kind) > 0) {
    ReadDictionary(fields, '<', '>');
    return {std::move(fields)};
  }
  if (in_.Peek() == '<') {
    SkipAngleBrackets();
  } else if (kind.empty() && !absl::StartsWith(name, "loc")) {
    in_.Fail(name, "there is no attribute named ", Quoted(name));
  }
  return {};
}

void ValueReader::ReadDictionary(Dictionary& entries, char open, char close) {
  in_.List(open, close, [&] {
    if (in_.Peek() == close) return;  // A struct may end with a comma.
    const absl::string_view key =
        in_.Peek() == '"' ? ReadString() : program_.Keep(in_.Word("a key"));
    entries.emplace_back(key, in_.Accept('=')
                                  ? ReadAttribute()
                                  : program_.Keep(Attribute{Number{ElementType::kPred, 1}}));
  });
}

void ValueReader::ReadConvolutionLabels(Dictionary& entries) {
  struct Part {
    absl::string_view before, letters, keys[3];
  };
  static constexpr Part kParts[] = {
      {"", "bf", {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"}},
      {"x",
       "io",
       {"kernel_input_feature_dimension", "kernel_output_feature_dimension",
        "kernel_spatial_dimensions"}},
      {"->",
       "bf",
       {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"}}};
  for (const Part& part : kParts) {
    if (!part.before.empty()) in_.Expect(part.before);
    const absl::string_view start = in_.rest();
    DimVector roles;  // Of each dimension: 0 and 1 for the letters, and then the spatial ones.
    in_.List('[', ']', [&] {
      const size_t letter = part.letters.find(in_.Peek());
      if (letter != part.letters.npos) in_.Take(1);
      roles.push_back(letter != part.letters.npos
                          ? letter
                          : std::clamp<int64_t>(in_.Integer(), -3, kMaxRank) + 2);
    });
    if (roles.size() < 2 || roles.size() > kMaxRank ||
        !std::ranges::is_permutation(roles, Sequence(std::ssize(roles)))) {
      return in_.Fail(in_.Since(start), "this list has to hold ", part.letters.substr(0, 1), ", ",
                      part.letters.substr(1), " and the spatial dimensions from 0, each once");
    }
    DimVector dims(roles.size());
    for (size_t d = 0; d < roles.size(); ++d) dims[roles[d]] = d;
    entries.insert(entries.end(), {{part.keys[0], Integer(dims[0])},
                                   {part.keys[1], Integer(dims[1])},
                                   {part.keys[2], Integers(DimSpan(dims).subspan(2))}});
  }
}

// The data stands at the end of the file. Without any, the constant counts as elided.
const Attribute* ValueReader::ReadResource() {
  in_.Expect('<');
  const absl::string_view name = in_.Peek() == '"' ? ReadString() : in_.Word("a resource's name");
  in_.Expect('>');
  in_.Expect(':');
  const absl::string_view start = in_.rest();
  Attribute* attribute = program_.Keep(Attribute{Tensor{ReadType()}});
  auto& tensor = std::get<Tensor>(attribute->value);
  if (!tensor.shape.is_array() || HasUnknownSize(tensor.shape)) {
    in_.Fail(in_.Since(start), "a constant is a tensor of known size");
  }
  resources_[name].push_back(&tensor);
  return attribute;
}

// `dialect_resources: {builtin: {name: "0x...", ...}}`, where the first four bytes are an
// alignment.
void ValueReader::ReadResources() {
  const Scanner::Nested nested(in_, kMaxSyntaxDepth);
  const absl::string_view name = in_.Peek() == '"' ? ReadString() : in_.Word("a resource's name");
  in_.Expect(':');
  if (in_.Peek() == '{') return in_.List('{', '}', [&] { ReadResources(); });
  const auto users = resources_.extract(name);
  if (!users) return static_cast<void>(in_.RawValue());
  const absl::string_view digits = ReadHexString(in_);
  const Tensor* previous = nullptr;
  for (Tensor* tensor : users.mapped()) {
    const bool is_alike = previous != nullptr && previous->shape == tensor->shape;
    *tensor =
        is_alike ? *previous
                 : DecodeHex(in_, digits.substr(std::min<size_t>(digits.size(), 8)), tensor->shape);
    previous = tensor;
  }
}

// ---- Locations

Location& ValueReader::LocationNamed(absl::string_view name) {
  Location*& location = locations_[name];
  if (location == nullptr) location = program_.Keep(Location());
  return *location;
}

const Location* ValueReader::ReadLocation() {
  const Scanner::Nested nested(in_, kMaxSyntaxDepth);
  if (in_.Accept('#')) return &LocationNamed(in_.Word("a location's name"));
  Location location;
  if (in_.AcceptWord("callsite")) {
    in_.Expect('(');
    location.parts = {ReadLocation()};
    in_.Expect("at");
    location.caller = ReadLocation();
    in_.Expect(')');
  } else if (in_.AcceptWord("fused")) {
    if (in_.Peek() == '<') SkipAngleBrackets();
    in_.List('[', ']', [&] { location.parts.push_back(ReadLocation()); });
  } else if (!in_.AcceptWord("unknown")) {
    const absl::string_view text = ReadString();
    if (in_.Accept(':')) {
      location = {.file = text,
                  .line = static_cast<int32_t>(std::clamp<int64_t>(in_.Integer(), 0, INT32_MAX))};
      // The column and the end of the range.
      while (in_.Accept(':') || in_.AcceptWord("to")) {
        if (in_.Peek() != ':') in_.Integer();
      }
    } else {
      location.name = text;
      if (in_.Accept('(')) {
        location.parts = {ReadLocation()};
        in_.Expect(')');
      }
    }
  }
  return program_.Keep(std::move(location));
}

const Location* ValueReader::ReadOptionalLocation() {
  if (in_.Peek() != 'l' || !in_.AcceptWord("loc")) return nullptr;
  in_.Expect('(');
  const Location* location = ReadLocation();
  in_.Expect(')');
  return location;
}

bool ValueReader::AcceptDefinition() {
  if (in_.Accept("{-#")) {
    do {
      ReadResources();
    } while (in_.Accept(','));
    in_.Expect("#-}");
    return true;
  }
  const bool is_type = in_.Accept('!');
  if (!is_type && !in_.Accept('#')) return false;
  const absl::string_view name = in_.Word("a name");
  in_.Expect('=');
  if (is_type) {
    Shape type = ReadType();
    type_aliases_[name] = std::move(type);
  } else if (const Location* location = ReadOptionalLocation()) {
    LocationNamed(name) = *location;
  } else {
    const Attribute* attribute = ReadAttribute();
    attribute_aliases_[name] = attribute;
  }
  return true;
}

}  // namespace hlojit::stablehlo
