#include "hlojit/tools/tensors/scalar_text.h"

#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit {
namespace {

std::optional<long double> ParseNumber(absl::string_view text, ElementType type) {
  if (bool flag = false; type == ElementType::kPred && absl::SimpleAtob(text, &flag)) return flag;
  if (double real = 0; IsFloat(type) && absl::SimpleAtod(text, &real)) return real;
  if (int64_t small = 0; IsInteger(type) && absl::SimpleAtoi(text, &small)) return small;
  if (uint64_t large = 0; IsInteger(type) && absl::SimpleAtoi(text, &large)) return large;
  return std::nullopt;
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
    const bool is_finite = parts[i].find_first_of("nN") == absl::string_view::npos;  // inf or nan
    const long double stored = scalar.Number(i);
    if (IsInteger(type) ? stored != *number : is_finite && !std::isfinite(stored)) {
      return InvalidArgument(Quoted(text), ", which is out of range");
    }
  }
  return scalar;
}

}  // namespace hlojit
