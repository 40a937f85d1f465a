#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "hlojit/hlo/literal.h"

namespace hlojit {

// Inputs that are like these, but round differently. Each float moves at random by up to a
// sixteenth of its own size or of its array's spread, whichever is less. So signs and zeros stay,
// and so do readings that are all near 1000. Arrays of whole numbers, such as masks, do not move.
std::vector<Literal> Perturbed(absl::Span<const Literal> arguments, uint64_t seed);

}  // namespace hlojit
