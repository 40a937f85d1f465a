#pragma once

#include "hlojit/tools/lab/wide/shadowed.h"

namespace hlojit::wide {

// Whether it is an FFT, or a call for linear algebra that the shadow can follow.
bool IsRoutine(const Instruction& op);
// Whether it is one that can be done in pairs: a real Cholesky, square LU or triangular solve.
bool CanRefine(const Instruction& op);

// Sets the shadows of such a call's results, with the choices that the real call has made.
void FollowRoutine(Builder& b, ShadowStep& step, HostCallBuilder call_host);

}  // namespace hlojit::wide
