#include "hlojit/hlo/stablehlo/text/elements.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/text/literal_syntax.h"

namespace hlojit::stablehlo {
namespace {

using text::Quoted;
using text::Scanner;

constexpr uint8_t kNoDigit = 0xFF;
constexpr auto kHexDigits = [] {
  std::array<uint8_t, 256> values;
  values.fill(kNoDigit);
  for (int i = 0; i < 16; ++i) values["0123456789abcdef"[i]] = values["0123456789ABCDEF"[i]] = i;
  return values;
}();

// A type such as i8 has no sign of its own, so -1 and 255 are the same. A float may be given by its
// bits too.
uint64_t ReadBits(Scanner& in, ElementType type) {
  const absl::string_view word = in.PeekNumber();
  absl::string_view digits = word;
  const bool is_negative = absl::ConsumePrefix(&digits, "-");
  const int base = absl::ConsumePrefix(&digits, "0x") ? 16 : 10;
  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, base);
  if (digits.empty() || end != digits.end()) {
    in.Expected(absl::StrCat("a number of the type ", Name(type)));
  }
  const uint64_t all_ones = ~uint64_t{0} >> (64 - BitWidth(type));
  if (error != std::errc() || magnitude > (!is_negative     ? all_ones
                                           : IsSigned(type) ? all_ones / 2 + 1
                                                            : 0)) {
    in.Fail(word, Quoted(word), " is outside the range of ", Name(type));
  }
  in.Take(word.size());
  return (is_negative ? -magnitude : magnitude) & all_ones;
}

// f8E8M0FNU has no zero and no sign. HLO takes such numbers as NaN, but MLIR writes a NaN by its
// bits, and takes zero as the least value.
uint64_t ReadDecimal(Scanner& in, ElementType type) {
  const absl::string_view word = in.PeekNumber();
  const uint64_t bits = text::ReadFloat(in, type);
  if (type != ElementType::kF8E8M0FNU || word == "nan") return bits;
  if (absl::StartsWith(word, "-")) in.Fail(word, Name(type), " has no negative numbers");
  return std::isnan(DecodeFloat(type, bits)) ? 0 : bits;
}

void ReadInto(Scanner& in, Literal& array, int64_t i) {
  const ElementType type = array.shape().type();
  if (!IsComplex(type)) return array.SetBits(i, ReadElement(in, type));
  in.Expect('(');
  array.SetBits(2 * i, ReadElement(in, ComponentType(type)));
  in.Expect(',');
  array.SetBits(2 * i + 1, ReadElement(in, ComponentType(type)));
  in.Expect(')');
}

void ReadLists(Scanner& in, Literal& array, int64_t d, int64_t& stored) {
  const Shape& shape = array.shape();
  if (d == shape.rank()) return ReadInto(in, array, stored++);
  const absl::string_view start = in.rest().substr(0, 1);
  const auto fail = [&](const absl::AlphaNum& found) {
    in.Fail(start, "dimension ", d, " of ", shape.ToString(), " has size ", shape.dim(d),
            ", but this list has ", found);
  };
  int64_t count = 0;
  in.List('[', ']',
          [&] { ++count > shape.dim(d) ? fail("more") : ReadLists(in, array, d + 1, stored); });
  if (count < shape.dim(d)) fail(count);
}

}  // namespace

uint64_t ReadElement(Scanner& in, ElementType type) {
  if (IsFloat(type) && !absl::StartsWith(in.rest(), "0x")) return ReadDecimal(in, type);
  if (type == ElementType::kPred && in.AcceptWord("true")) return 1;
  if (type == ElementType::kPred && in.AcceptWord("false")) return 0;
  return ReadBits(in, type);
}

absl::string_view ReadHexString(Scanner& in) {
  if (!absl::StartsWith(in.rest(), "\"0x")) in.Expected("hex digits, as \"0x...\"");
  const size_t end = in.rest().find('"', 1);
  if (end == absl::string_view::npos || end % 2 == 0) {
    in.Fail(in.rest().substr(0, 1),
            "this string needs two hex digits for each byte, and a closing quote");
  }
  return in.ok() ? in.Take(end + 1).substr(3, end - 3) : in.rest();
}

Tensor DecodeHex(Scanner& in, absl::string_view digits, const Shape& type) {
  uint8_t seen = 0;
  const int64_t size = std::ssize(digits) / 2;
  absl::StatusOr<Tensor> tensor = DecodeTensor(type, size, [&](std::byte* bytes) {
    for (int64_t i = 0; i < size; ++i) {
      const uint8_t high = kHexDigits[static_cast<uint8_t>(digits[2 * i])];
      const uint8_t low = kHexDigits[static_cast<uint8_t>(digits[2 * i + 1])];
      bytes[i] = static_cast<std::byte>(high << 4 | low);
      seen |= high | low;
    }
  });
  in.Check(digits.substr(0, 1), tensor.status());
  if (seen == kNoDigit) in.Fail(digits.substr(0, 1), "this string holds more than hex digits");
  return std::move(tensor).value_or(Tensor());
}

Tensor ReadDenseElements(Scanner& in, const Shape& type) {
  const absl::string_view start = in.rest().substr(0, 1);
  if (in.Peek() == '"') return DecodeHex(in, ReadHexString(in), type);
  if (!type.is_array() || HasUnknownSize(type)) {
    in.Fail(start, "a constant is a tensor of known size, not ", type.ToString());
    return {};
  }
  if (in.Peek() == '>' && type.element_count() == 0) return {type, Literal(type)};
  const bool is_splat = in.Peek() != '[';
  // So that no more memory is taken than the text can fill.
  if (!is_splat && type.element_count() > in.rest().find('>')) {
    in.Fail(start, "this list is too short for ", type.ToString());
    return {};
  }
  Literal value(is_splat ? Shape(type.type()) : type);
  int64_t stored = 0;
  ReadLists(in, value, 0, stored);
  return {type, std::move(value)};
}

}  // namespace hlojit::stablehlo
