// Arithmetic that is wider than f64, built from f64 instructions.
#pragma once

#include "hlojit/hlo/expression.h"

namespace hlojit::wide {

// Each number is high + low. Sums and products keep high as f64 would compute it, and collect its
// errors in low. Infinities and NaNs are in high alone, and low means nothing beside them.
struct Pair {
  Expr high;
  Expr low = 0;  // No instruction if it is known to be zero, which saves work.

  bool has_low() const { return low.get() != nullptr; }
  // Only for finite numbers.
  Expr Rounded() const { return has_low() ? high + low : high; }
  // Applies what is exact, such as data movement or a change of sign, to both parts.
  template <typename Function>
  Pair Map(Function function) const {
    return {function(high), has_low() ? Expr(function(low)) : low};
  }
};

// The same numbers, with high as near to each as f64 can be. A low part that is not finite is
// dropped, so a formula for one need not care about zeros, infinities or NaNs.
Pair Normalized(Pair x);
inline Pair Corrected(Expr value, Expr correction) { return Normalized({value, correction}); }

// These are good to about 77 bits.
Pair operator-(Pair x);
Pair operator+(Pair x, Pair y);
Pair operator-(Pair x, Pair y);
Pair operator*(Pair x, Pair y);
Pair operator/(Pair x, Pair y);

Pair Select(Expr condition, Pair on_true, Pair on_false);

// Any op that takes floats and gives one, but for a conversion. Beyond the four operators above, it
// needs normalized operands. Transcendentals are good to about 63 bits, which shows the error of an
// f64 result to three digits.
Pair Apply(Opcode opcode, Pair x);
Pair Apply(Opcode opcode, Pair x, Pair y);
// Whether those see the op's own rounding. They always pass on what the operands' low parts hold.
inline bool IsWider(Opcode opcode) { return opcode != Opcode::kErf; }

}  // namespace hlojit::wide
