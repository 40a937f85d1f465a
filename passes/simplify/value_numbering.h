#pragma once

#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// Finds the instructions of one computation that always have the same value. `leaders`, by id,
// comes with the equalities to assume and otherwise null, and is returned with one instruction for
// each set of equal ones. Where nothing is assumed, that is the first of them in post order.
std::vector<Instruction*> FindLeaders(const Computation& computation,
                                      std::vector<Instruction*> leaders);

}  // namespace hlojit
