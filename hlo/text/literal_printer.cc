#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/text/literal_syntax.h"

namespace hlojit::text {
namespace {

constexpr int kLongestNumber = 32;

// `value` after a trip through decimal, as to_chars formats it with `format`.
template <typename T, typename... Format>
double ThroughDecimal(T value, Format... format) {
  char digits[kLongestNumber];
  double result = 0;
  std::from_chars(digits, std::to_chars(digits, std::end(digits), value, format...).ptr, result);
  return result;
}

// The f64 with the fewest decimal digits that rounds to `bits`. Readers go through f64 too.
double FewestDigits(ElementType type, uint64_t bits) {
  constexpr double kWholeNumbersExactBelow = 1e6;  // 65504 reads better than 65500.
  const double value = DecodeFloat(type, bits);
  if (type == ElementType::kF64) return value;
  if (std::fabs(value) < kWholeNumbersExactBelow && value == std::trunc(value)) return value;
  constexpr auto kFormat = std::chars_format::scientific;
  if (type == ElementType::kF32) {
    const double shortest = ThroughDecimal(static_cast<float>(value), kFormat);
    if (EncodeFloat(type, shortest) == bits) return shortest;
  }
  for (int precision = 0;; ++precision) {
    const double rounded = ThroughDecimal(value, kFormat, precision);
    if (EncodeFloat(type, rounded) == bits) return rounded;
  }
}

void AppendNan(ElementType type, uint64_t bits, std::string& out) {
  const FloatFormat format = FormatOf(type);
  const bool has_sign = format.specials != FloatFormat::Specials::kNegativeZeroNan;
  out += has_sign && std::signbit(DecodeFloat(type, bits)) ? "-nan" : "nan";
  const uint64_t one = uint64_t{1} << format.mantissa_bits;
  if (format.specials == FloatFormat::Specials::kIeee && bits % one != one / 2) {
    absl::StrAppend(&out, "(0x", absl::Hex(bits % one), ")");
  }
}

void AppendFloat(ElementType type, uint64_t bits, std::string& out) {
  // XLA reads digits without a point as a 64-bit integer, which has no -0 and may wrap.
  constexpr double kExponentFrom = 1e15;
  double value = DecodeFloat(type, bits);
  if (std::isnan(value)) return AppendNan(type, bits, out);
  if (value == 0) return absl::StrAppend(&out, std::signbit(value) ? "-0.0" : "0");
  if (std::isfinite(value)) value = FewestDigits(type, bits);
  char digits[kLongestNumber];
  const auto written =
      std::fabs(value) < kExponentFrom
          ? std::to_chars(digits, std::end(digits), value)
          : std::to_chars(digits, std::end(digits), value, std::chars_format::scientific);
  out.append(digits, written.ptr);
}

void AppendElement(const Literal& array, int64_t i, std::string& out) {
  const ElementType type = array.shape().type();
  if (IsFloat(type)) return AppendFloat(type, array.Bits(i), out);
  if (IsSigned(type)) return absl::StrAppend(&out, static_cast<int64_t>(array.Number(i)));
  if (IsUnsigned(type)) return absl::StrAppend(&out, array.Bits(i));
  if (!IsComplex(type)) return absl::StrAppend(&out, array.Bits(i) != 0 ? "true" : "false");
  out += '(';
  AppendFloat(ComponentType(type), array.Bits(2 * i), out);
  out += ", ";
  AppendFloat(ComponentType(type), array.Bits(2 * i + 1), out);
  out += ')';
}

// How many entries of each dimension to show, so that about `max_elements` are shown in all.
DimVector ShownEntries(const DimVector& dims, int64_t max_elements) {
  constexpr int64_t kAtMost = 6;  // The first three and the last three.
  DimVector shown;
  for (int64_t size : dims) shown.push_back(std::max<int64_t>(size, 1));
  for (int64_t limit : {kAtMost, int64_t{2}, int64_t{1}}) {
    for (size_t d = 0; d < dims.size() && Product(shown) > max_elements; ++d) {
      // The last dimension keeps its ends, whatever the limit.
      shown[d] = std::min(shown[d], d + 1 < dims.size() ? limit : kAtMost);
    }
  }
  return shown;
}

// Appends the part of `array` whose index along the dimensions before `d` is number `prefix`.
void AppendArray(const Literal& array, DimSpan shown, int64_t d, int64_t prefix, std::string& out) {
  if (d == array.shape().rank()) return AppendElement(array, prefix, out);
  const int64_t size = array.shape().dim(d);
  out += '{';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) out += ", ";
    if (shown[d] < size && i == (shown[d] + 1) / 2) {
      out += "...";
      i = size - shown[d] / 2 - 1;
    } else {
      AppendArray(array, shown, d + 1, prefix * size + i, out);
    }
  }
  out += '}';
}

}  // namespace

void AppendLiteral(const Literal& literal, int64_t max_elements, std::string& out) {
  const Shape& shape = literal.shape();
  if (shape.is_token()) return absl::StrAppend(&out, "token");
  if (shape.is_array()) {
    return AppendArray(literal, ShownEntries(shape.dims(), max_elements), 0, 0, out);
  }
  out += '(';
  for (const Literal& element : literal.elements()) {
    if (&element != literal.elements().data()) out += ", ";
    AppendLiteral(element, max_elements, out);
  }
  out += ')';
}

}  // namespace hlojit::text
