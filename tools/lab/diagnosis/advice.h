// Why an op goes wrong, and what to write instead.
#pragma once

#include <string>

#include "hlojit/tools/lab/diagnosis/error_flow.h"
#include "hlojit/tools/lab/diagnosis/non_finite_origins.h"

namespace hlojit {

struct Explanation {
  std::string cause;  // In a few words.
  std::string advice;
};

// `node` has a tally. Blame has passed it `passes` times, in its `runs` runs.
Explanation Explain(const ErrorFlow::Node& node, double passes, double runs);
// `format` is that of the op.
Explanation Explain(const Birthplace& found, const NumberFormat& format);

// For an op that is finite in the module, and not in the shadow.
Explanation ExplainLostShadow(const Instruction& op);
// For a decision that a rounding tips the other way.
Explanation ExplainDecision(const Instruction& op);

// At a birth from a zero, as in x / 0 or log(0), the number of that operand. Or one from outside
// the op's domain, as in sqrt(-1). Otherwise the op has overflowed, or has no operands, and this is
// -1.
int FaultyOperand(const Birthplace& found);
// If that operand is a zero in a format too narrow for the usual epsilons, the op that needs one.
const Instruction* PlaceOfLostEpsilon(const Birthplace& found, const NumberFormat& format);

}  // namespace hlojit
