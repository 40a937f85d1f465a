// The hot transcendental functions, as straight-line code on f32 or f64 lanes. They need FMA.
#pragma once

#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

Lanes InlineExp(Lanes x);
Lanes InlineExpm1(Lanes x);
Lanes InlineLog(Lanes x, const Target& target);
Lanes InlineLog1p(Lanes x);
Lanes InlineTanh(Lanes x);
Lanes InlineErf(Lanes x);
Lanes InlineAtan2(Lanes y, Lanes x);
Lanes InlinePower(Lanes x, Lanes y, const Target& target);

// Wrong in the lanes where IsHugeAngle holds.
Lanes InlineSineOrCosine(Lanes x, bool is_cosine);
Lanes IsHugeAngle(Lanes x);

}  // namespace hlojit
