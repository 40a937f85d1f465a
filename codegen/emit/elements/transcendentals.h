#pragma once

#include <optional>

#include "absl/types/span.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/opcode.h"

namespace hlojit {

// An op with the kTranscendental trait, on f32 or f64. A lane's result depends neither on the other
// lanes nor on how many there are.
Lanes Transcendental(Opcode opcode, absl::Span<const Lanes> operands, const Target& target);

// power(x, exponent) by a few products and roots, if that stays within 2 ULP.
std::optional<Lanes> ShortPower(Lanes x, double exponent);

}  // namespace hlojit
