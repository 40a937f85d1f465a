// Complex functions as formulas on the real and imaginary parts. Branch cuts and the signs of
// zeros on them follow C99, and no intermediate overflows or underflows unless the result does.
#pragma once

#include "hlojit/hlo/expression.h"

namespace hlojit::lowering {

struct ComplexExpr {
  Expr re, im;
};

Expr Magnitude(ComplexExpr z);
// Orders by the real parts, then by the imaginary ones.
Expr Compare(Direction direction, ComplexExpr z, ComplexExpr w);

// An elementwise op from complex numbers to a complex number.
ComplexExpr Op(Opcode opcode, ComplexExpr z);
ComplexExpr Op(Opcode opcode, ComplexExpr z, ComplexExpr w);

}  // namespace hlojit::lowering
