#pragma once

#include "hlojit/tools/lab/wide/pair.h"

namespace hlojit::wide {

// Each is given what LAPACK's f64 routine makes of the high parts, and improves that to pairs.

Pair RefineTriangularSolve(const Instruction& trsm, Pair a, Pair rhs, Expr solution);
Pair RefineCholesky(const Instruction& potrf, Pair a, Expr factor);
// `a` is square, and has its rows in the order of the pivots.
Pair RefineLu(Pair a, Expr factors);

}  // namespace hlojit::wide
