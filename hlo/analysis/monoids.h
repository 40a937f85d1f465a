#pragma once

#include <optional>
#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// The value that an associative and commutative op leaves its other operand unchanged by.
std::optional<long double> IdentityOf(Opcode opcode, ElementType type);

// A reducer that is, for each of its results, one associative and commutative op on two parameters.
struct Monoid {
  std::vector<Literal> identities;
  bool is_idempotent = true;  // Taking an element twice changes nothing.
};
std::optional<Monoid> AsMonoid(const Computation& reducer);

}  // namespace hlojit
