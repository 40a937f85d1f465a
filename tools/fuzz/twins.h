// Modules for which the evaluator is no oracle, since it shares their lowering or rounds as they
// do. Each comes with a *twin*: a module that reaches the same results without the feature under
// test.
#pragma once

#include "hlojit/tools/fuzz/generator.h"
#include "hlojit/tools/fuzz/random.h"

namespace hlojit::fuzz {

// A long sum of floats. Its twin adds integers, and so is exact.
Generated GenerateLongSum(Random& random);

// A chain of ops on arrays of a dynamic size. Its twin has the true sizes as static ones.
Generated GenerateDynamicChain(Random& random);

}  // namespace hlojit::fuzz
