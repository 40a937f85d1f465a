#include "hlojit/tools/tensors/scalar_text.h"

#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit {
namespace {

std::optional<long double> ParseNumber(absl::string_view text, ElementType type) {
  if (bool flag = false; type == ElementType::kPred && absl::SimpleAtob(text, &flag)) return flag;
  if (double real = 0; IsFloat(type) && absl::SimpleAtod(text, &real)) {
    // SimpleAtod turns what overflows into an infinity, which would fit.
    const bool overflows = std::isinf(real) && text.find_first_of("iI") == absl::string_view::npos;
    return overflows ? std::numeric_limits<long double>::max() : real;
  }
  if (int64_t small = 0; IsInteger(type) && absl::SimpleAtoi(text, &small)) return small;
  if (uint64_t large = 0; IsInteger(type) && absl::SimpleAtoi(text, &large)) return large;
  return std::nullopt;
}

// Whether `stored` is `number`, but for a float type's rounding.
bool Fits(long double number, long double stored, ElementType type) {
  if (number == stored) return true;
  if (std::isnan(number)) return std::isnan(stored);
  if (!IsFloat(type) || !std::isfinite(stored)) return false;
  // f4e2m1fn has no code for overflow: from 7, which would round to 8, it saturates at 6.
  return type != ElementType::kF4E2M1FN || std::abs(number) < 7;
}

}  // namespace

absl::StatusOr<Literal> ParseScalar(absl::string_view text, ElementType type) {
  std::vector<absl::string_view> parts = {text};
  if (absl::string_view pair = text;
      IsComplex(type) && absl::ConsumePrefix(&pair, "(") && absl::ConsumeSuffix(&pair, ")")) {
    parts = absl::StrSplit(pair, absl::MaxSplits(',', 1));
  }
  Literal scalar{Shape(type)};
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<long double> number = ParseNumber(parts[i], ComponentType(type));
    if (!number) return InvalidArgument(Quoted(text), ", which is no ", Name(type));
    scalar.SetNumber(i, *number);
    if (!Fits(*number, scalar.Number(i), ComponentType(type))) {
      return InvalidArgument(Quoted(text), ", which is out of range");
    }
  }
  return scalar;
}

}  // namespace hlojit
