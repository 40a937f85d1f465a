#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/charconv.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/text/literal_syntax.h"
#include "hlojit/hlo/text/shape_syntax.h"

namespace hlojit::text {
namespace {

uint64_t ReadPred(Scanner& in) {
  const absl::string_view word = in.PeekNumber();
  const bool value = word == "true" || word == "1";
  if (!value && word != "false" && word != "0") in.Expected("true or false");
  in.Take(word.size());
  return value;
}

uint64_t ReadInteger(Scanner& in, ElementType type) {
  const absl::string_view word = in.PeekNumber();
  absl::string_view digits = word;
  const bool negative = absl::ConsumePrefix(&digits, "-");
  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude);
  if (digits.empty() || end != digits.end()) {
    in.Expected(absl::StrCat("a decimal integer for ", Name(type)));
  }
  const uint64_t highest = ~uint64_t{0} >> (64 - BitWidth(type) + (IsSigned(type) ? 1 : 0));
  const uint64_t most_negative = IsSigned(type) ? highest + 1 : 0;
  if (error != std::errc() || magnitude > (negative ? most_negative : highest)) {
    in.Fail(word, Quoted(word), " is outside the range of ", Name(type), ", ",
            IsSigned(type) ? "-" : "", most_negative, " to ", highest);
  }
  in.Take(word.size());
  return negative ? -magnitude : magnitude;
}

// `(0x...)` after `nan` gives the whole mantissa field.
uint64_t ReadNanPayload(Scanner& in, ElementType type, uint64_t quiet_nan) {
  in.Expect("0x");
  const absl::string_view digits = in.Take(in.PeekNumber().size());
  uint64_t payload = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), payload, 16);
  const FloatFormat format = FormatOf(type);
  const uint64_t field = (uint64_t{1} << format.mantissa_bits) - 1;
  if (format.specials != FloatFormat::Specials::kIeee) {
    in.Fail(digits, "a NaN of ", Name(type), " has no payload");
  } else if (error != std::errc() || end != digits.end() || payload == 0 || payload > field) {
    in.Fail(digits, "a NaN's payload in ", Name(type), " is 0x1 to 0x", absl::Hex(field));
  }
  in.Expect(')');
  return (quiet_nan & ~field) | payload;
}

class ArrayReader {
 public:
  ArrayReader(Scanner& in, const Shape& shape) : in_(in), shape_(shape.WithDims(shape.dims())) {
    // A shape that the text is too short to fill takes no memory, however large it claims to be.
    if (shape.element_count() <= std::ssize(in.rest())) array_ = Literal(shape_);
  }

  Literal Read() && {
    ReadFrom(0);
    return std::move(array_);
  }

 private:
  void ReadFrom(int64_t d) {
    if (d == shape_.rank()) return ReadElement();
    if (!in_.Accept('{')) {
      return in_.Expected(absl::StrCat("'{' to open dimension ", d, " of ", shape_.ToString()),
                          "\nnote: a literal lists every element, with one level of braces for "
                          "each dimension; broadcast repeats a value");
    }
    int64_t count = 0;
    for (; count < shape_.dim(d) && in_.ok() && in_.Peek() != '}'; ++count) {
      ReadFrom(d + 1);
      in_.Accept(',');
    }
    if (in_.AtEnd() || in_.Peek() == ')') return in_.Expect('}');
    if (count == shape_.dim(d) && in_.Accept('}')) return;
    in_.Fail(in_.rest().substr(0, 1), "dimension ", d, " of ", shape_.ToString(), " has size ",
             shape_.dim(d), ", but the literal gives ",
             count < shape_.dim(d) ? absl::StrCat(count) : "more");
  }

  void ReadElement() {
    const ElementType type = shape_.type();
    if (IsFloat(type)) return Store(ReadFloat(in_, type));
    if (IsInteger(type)) return Store(ReadInteger(in_, type));
    if (!IsComplex(type)) return Store(ReadPred(in_));
    if (!in_.Accept('(')) in_.Expected("a complex number, as (real, imaginary)");
    Store(ReadFloat(in_, ComponentType(type)));
    in_.Expect(',');
    Store(ReadFloat(in_, ComponentType(type)));
    in_.Expect(')');
  }

  void Store(uint64_t bits) {
    if (array_.shape().is_array()) array_.SetBits(stored_++, bits);
  }

  Scanner& in_;
  const Shape shape_;
  Literal array_;
  int64_t stored_ = 0;
};

// Older printers put the shape before the value.
void SkipShapePrefix(Scanner& in, const Shape& shape) {
  if (!AtShape(in) || (!shape.is_tuple() && in.Peek() == '(')) return;
  Scanner ahead = in;
  const Shape written = ReadShape(ahead, /*before_literal=*/true);
  if (shape.is_tuple() && ahead.Peek() != '(') return;  // That was the value's own parenthesis.
  const absl::string_view place = ahead.Since(in.rest());
  in = ahead;
  if (written != shape) {
    in.Fail(place, "the literal is ", written.ToString(), ", but the constant is ",
            shape.ToString());
  }
}

bool AcceptElision(Scanner& in) {
  if (in.Peek() != '{') return false;
  Scanner ahead = in;
  if (!ahead.Accept('{') || !ahead.Accept("...") || !ahead.Accept('}')) return false;
  in = ahead;
  return true;
}

}  // namespace

uint64_t ReadFloat(Scanner& in, ElementType type) {
  const absl::string_view word = in.PeekNumber();
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  // Abseil's is slower, but tells overflow from underflow.
  if (error == std::errc::result_out_of_range) absl::from_chars(word.begin(), end, value);
  if (word.empty() || end != word.end()) {
    in.Expected(absl::StrCat("a decimal number for ", Name(type)));
  }
  in.Take(word.size());
  const uint64_t bits = EncodeFloat(type, value);
  if (std::isnan(value)) return in.Accept('(') ? ReadNanPayload(in, type, bits) : bits;
  // Underflow is no error.
  if (std::fabs(value) > 1 &&
      (error != std::errc() || std::isfinite(value) > std::isfinite(DecodeFloat(type, bits)))) {
    in.Fail(word, Quoted(word), " is too large for ", Name(type));
  }
  return bits;
}

std::optional<Literal> ReadLiteral(Scanner& in, const Shape& shape) {
  SkipShapePrefix(in, shape);
  if (shape.is_token())
    in.Fail(in.rest().substr(0, 1), "a token has no value; after-all makes one");
  if (AcceptElision(in) || !in.ok()) return std::nullopt;
  if (!shape.is_tuple()) return ArrayReader(in, shape).Read();
  std::vector<Literal> elements;
  in.Expect('(');
  for (size_t i = 0; i < shape.elements().size(); ++i) {
    if (i > 0) in.Expect(',');
    if (auto element = ReadLiteral(in, shape.elements()[i])) elements.push_back(*element);
  }
  in.Expect(')');
  if (elements.size() < shape.elements().size()) return std::nullopt;
  return Literal::Tuple(std::move(elements));
}

}  // namespace hlojit::text
