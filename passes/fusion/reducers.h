#pragma once

#include <optional>
#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// A reducer that is, for each of its results, one associative and commutative op on two parameters.
struct Monoid {
  std::vector<Literal> identities;
  bool is_idempotent = true;  // Taking an element twice changes nothing.
};
std::optional<Monoid> AsMonoid(const Computation& reducer);

}  // namespace hlojit
