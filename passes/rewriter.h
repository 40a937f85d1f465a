// A pass says what changes; the rewriter walks, rewires and cleans up.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Looks at one instruction and returns what replaces it, which must have the same shape; or the
// instruction itself, having changed it in place; or null, to leave it to the next rule. The
// builder adds beside the instruction. A replacement takes over any side effect.
//
// A rule that cannot fail returns a plain `Instruction*`. An error stops the walk, and is given the
// instruction's place in the source.
using Rule = std::function<absl::StatusOr<Instruction*>(Instruction&, Builder&)>;

// Offers each instruction to the rules once: callees before callers, operands before users. What
// the rules build is not offered. Removes what has become dead, and returns whether a rule applied.
absl::StatusOr<bool> RewriteOnce(Module& module, absl::Span<const Rule> rules);
absl::StatusOr<bool> RewriteOnce(Computation& computation, absl::Span<const Rule> rules);

// The same, but what the rules build is offered too, until none applies. Fails if they never stop.
absl::StatusOr<bool> RewriteToFixedPoint(Module& module, absl::Span<const Rule> rules);
absl::StatusOr<bool> RewriteToFixedPoint(Computation& computation, absl::Span<const Rule> rules);

// get-tuple-element(tuple(x, y)) => x or y. It tidies up after a rule that returns a new tuple.
Instruction* SkipTuple(Instruction& instruction, Builder&);

}  // namespace hlojit
