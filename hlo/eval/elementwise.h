#pragma once

#include <compare>

#include "absl/types/span.h"
#include "hlojit/hlo/element.h"
#include "hlojit/hlo/instruction.h"

namespace hlojit::eval {

// One element of the result of a core elementwise op, from that element of each operand.
Element Apply(const Instruction& op, absl::Span<const Element> operands);

// Floats by sign and magnitude bits, and other types by value.
std::strong_ordering TotalOrder(Element x, Element y);

}  // namespace hlojit::eval
