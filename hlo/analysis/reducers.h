// What a reducer computes, as far as both the evaluator and the passes need to know.
#pragma once

#include <optional>
#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// The op behind each result, if each is one binary op on its own two parameters, in order or
// commuted. A complex sum, once it is split, is {add, add}.
std::optional<std::vector<Opcode>> PlainOps(const Computation& reducer);
// The same, of a reducer whose result is no tuple.
std::optional<Opcode> PlainBinaryOp(const Computation& reducer);

// Whether a result holds a sum of floats. Its error then grows with the length of the chain that
// applies the reducer, so long reductions have to be taken in blocks.
bool AddsFloats(const Computation& reducer);

}  // namespace hlojit
