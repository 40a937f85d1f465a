#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/literal.h"

namespace hlojit {

// Reads a value of `shape`, spelt as in a constant: `1.5`, `true`, `{{1, 2}, {3, 4}}`. The error
// has no place.
absl::StatusOr<Literal> ParseLiteral(absl::string_view text, const Shape& shape);

}  // namespace hlojit
