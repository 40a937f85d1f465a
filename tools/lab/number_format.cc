#include "hlojit/tools/lab/number_format.h"

#include <cmath>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/suggest.h"

namespace hlojit {
namespace {

using Specials = FloatFormat::Specials;

NumberFormat Describe(absl::string_view name, const FloatFormat& format) {
  // Codes count up through the magnitudes, and the special values take the last ones.
  const uint64_t binade = uint64_t{1} << format.mantissa_bits;
  uint64_t code = (binade << format.exponent_bits) - 1;
  if (format.specials == Specials::kIeee) code -= binade;
  if (format.specials == Specials::kAllOnesNan) code -= 1;
  const int exponent = static_cast<int>(code / binade) - format.bias;
  return {std::string(name), format.mantissa_bits, (format.has_sign ? 1 : 0) - format.bias,
          std::ldexp(static_cast<double>(binade + code % binade), exponent - format.mantissa_bits)};
}

}  // namespace

NumberFormat NumberFormat::Of(ElementType type) {
  NumberFormat format = Describe(Name(type), FormatOf(type));
  format.type = type;
  return format;
}

absl::StatusOr<NumberFormat> NumberFormat::Parse(absl::string_view name) {
  absl::string_view counts = name;
  const bool is_custom = absl::ConsumePrefix(&counts, "e");
  const std::vector<absl::string_view> parts = absl::StrSplit(counts, 'm');
  int exponent = 0, mantissa = 0;
  const bool has_counts = is_custom && parts.size() == 2 && absl::SimpleAtoi(parts[0], &exponent) &&
                          absl::SimpleAtoi(parts[1], &mantissa);
  std::vector<absl::string_view> known;
  for (ElementType type : kAllElementTypes) {
    if (!IsFloat(type)) continue;
    const FloatFormat format = FormatOf(type);
    const bool is_same = has_counts && format.specials == Specials::kIeee &&
                         format.exponent_bits == exponent && format.mantissa_bits == mantissa;
    if (is_same || Name(type) == name) return Of(type);
    known.push_back(Name(type));
  }
  if (!has_counts) {
    return InvalidArgument("unknown format '", name,
                           "'; expected a float type such as bf16, or eXmY such as e6m9",
                           DidYouMean(name, known));
  }
  if (exponent < 2 || exponent > 11 || mantissa < 0 || mantissa > 52) {
    return InvalidArgument("the format ", name,
                           " needs 2 to 11 exponent bits and 0 to 52 mantissa bits");
  }
  return Describe(name, {exponent, mantissa, (1 << (exponent - 1)) - 1, Specials::kIeee});
}

double NumberFormat::smallest_normal() const { return std::ldexp(1.0, min_exponent); }
double NumberFormat::smallest() const { return std::ldexp(1.0, min_exponent - mantissa_bits); }

}  // namespace hlojit
