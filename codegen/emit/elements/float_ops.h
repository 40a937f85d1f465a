// The float ops whose every bit is fixed.
#pragma once

#include "absl/types/span.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/opcode.h"

namespace hlojit {

// On f32 or f64 lanes.
Lanes FloatOp(Opcode opcode, absl::Span<const Lanes> operands, const Target& target);
Lanes CompareFloats(Direction direction, Lanes x, Lanes y);
// Toward zero, saturating, and 0 for NaN. The result's lanes are `bits` wide.
Lanes FloatToInteger(Lanes x, int bits, bool is_signed);
// The integer, still as a float, that stochastic-convert picks. `random` is unsigned.
Lanes RoundStochastically(Lanes x, Lanes random);

// On the codes of any float type, as integers of exactly its width.
Lanes CompareInTotalOrder(Direction direction, Lanes x, Lanes y, ElementType type);
// NaNs come out as anything.
Lanes ReducePrecision(Lanes code, ElementType type, const ReducePrecisionAttrs& attrs);

}  // namespace hlojit
