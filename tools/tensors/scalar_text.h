#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/literal.h"

namespace hlojit {

// A scalar as people type it: `true`, `-7`, `.5`, `1e-3`, `inf`, `nan`, or `(1, -2)` for a complex
// one. A float is rounded to the type; a number beyond the type's range is an error.
absl::StatusOr<Literal> ParseScalar(absl::string_view text, ElementType type);

}  // namespace hlojit
