#pragma once

#include <optional>

#include "hlojit/hlo/computation.h"

namespace hlojit {

// A reducer that is one associative op on its two parameters.
struct Monoid {
  Opcode opcode;
  Literal identity;
  bool is_idempotent;  // Taking an element twice changes nothing.
};
std::optional<Monoid> AsMonoid(const Computation& reducer);

}  // namespace hlojit
