#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {

// The bits of a decimal number, `inf` or `nan`.
uint64_t ReadFloat(Scanner& in, ElementType type);

// Gives nothing if any part of the value is elided as `{...}`.
std::optional<Literal> ReadLiteral(Scanner& in, const Shape& shape);

// Past `max_elements`, the middle of each dimension is left out.
void AppendLiteral(const Literal& literal, int64_t max_elements, std::string& out);

}  // namespace hlojit::text
