#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/element_type.h"

namespace hlojit {

// The values of a float format, which need not be an HLO type. f64 holds them all.
struct NumberFormat {
  static NumberFormat Of(ElementType type);
  // A type's name, or eXmY.
  static absl::StatusOr<NumberFormat> Parse(absl::string_view name);

  double smallest_normal() const;
  double smallest() const;

  std::string name;
  int mantissa_bits = 0;
  int min_exponent = 0;
  double largest = 0;
  std::optional<ElementType> type;  // Without one, the special values are IEEE's.
};

}  // namespace hlojit
