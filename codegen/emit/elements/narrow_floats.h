// Between f32 and the float types below it, without branches or library calls.
#pragma once

#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/element_type.h"

namespace hlojit {

// The f32 value of the integer `code`.
Lanes Widen(Lanes code, ElementType type, const Target& target);

// One rounding, in two forms. Whichever goes unused is dead code.
struct Narrowed {
  Lanes code;
  Lanes wide;  // Equals Widen(code), but has not left the f32 lanes.
};

// `has_short_nans` promises that a NaN in `x` has zeros in its low 16 bits, which saves work.
Narrowed Narrow(Lanes x, ElementType type, bool has_short_nans, const Target& target);

// From f64 to f32, inexact results taking the neighbour whose last bit is 1. Rounding the result
// to a narrow type is then the same as rounding `x` to it.
Lanes RoundToOddF32(Lanes x);

}  // namespace hlojit
