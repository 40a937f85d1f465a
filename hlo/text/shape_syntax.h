#pragma once

#include <string>

#include "hlojit/hlo/shape.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {

// Whether XLA has a type of that name, and we have not.
bool IsUnsupportedType(absl::string_view name);

// Whether a shape, and not a name, starts at the cursor.
bool AtShape(const Scanner& in);

// With `before_literal`, braces after a space belong to the literal and are no layout.
Shape ReadShape(Scanner& in, bool before_literal = false);

// With `layouts`, those that are not row-major are written.
void AppendShape(const Shape& shape, bool layouts, std::string& out);

}  // namespace hlojit::text
