// Integer ops, with every edge case defined: no lane traps or becomes poison.
#pragma once

#include "absl/types/span.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/opcode.h"

namespace hlojit {

// The lanes have exactly the type's width: one bit for pred, four for s4.
Lanes IntegerOp(Opcode opcode, absl::Span<const Lanes> operands, bool is_signed,
                const Target& target);
Lanes CompareIntegers(Direction direction, Lanes x, Lanes y, bool is_signed);

}  // namespace hlojit
