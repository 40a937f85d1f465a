// Elementwise work that is not inline: SLEEF, and helpers that need branches.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// Makes `call` on one register of lanes at a time. A scalar or a short vector is padded.
Lanes CallByRegister(absl::Span<const Lanes> operands, const Target& target,
                     absl::FunctionRef<Lanes(absl::Span<const Lanes>)> call);

// Emits a function's result from its parameters. It may add basic blocks.
using HelperBody = absl::FunctionRef<Lanes(absl::Span<const Lanes>)>;

// Calls a function without effects, whose operands and result have one type. A module gets its body
// only once for each type.
Lanes CallHelper(absl::string_view name, absl::Span<const Lanes> operands, HelperBody body);

// These add basic blocks, and so belong in a helper.

// A loop of `step`, which updates `state` and returns a mask. It ends once that holds in no lane.
void RepeatWhileAny(absl::Span<Lanes> state, absl::FunctionRef<Lanes()> step);
// usual.Unless(is_rare, rare()), which runs `rare` only if some lane needs it.
Lanes UnlessRarely(Lanes usual, Lanes is_rare, absl::FunctionRef<Lanes()> rare);

// SLEEF's 1 ULP function of that name.
Lanes Sleef(const char* name, absl::Span<const Lanes> operands, const Target& target);

}  // namespace hlojit
