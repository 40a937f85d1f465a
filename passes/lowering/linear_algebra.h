#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/builder.h"

namespace hlojit::lowering {

// Whether it is JAX's call to this routine of LAPACK's, such as "getrf", for any element type.
bool CallsLapack(const Instruction& op, absl::string_view routine);

// Such a call, for a triangular solve.
Instruction* Trsm(Builder& b, Instruction* a, Instruction* rhs, const TriangularSolveAttrs& attrs);

// A result of such a call, with NaN for each matrix whose `info` is not zero.
Instruction* NanOnFailure(Builder& b, Instruction* result, Instruction* info);

// A rule that turns cholesky, triangular-solve and XLA's own custom calls for QR and eigenvalues
// into the custom calls that JAX would write, so that the two spellings share one implementation.
absl::StatusOr<Instruction*> ExpandLinearAlgebra(Instruction& op, Builder& b);

}  // namespace hlojit::lowering
