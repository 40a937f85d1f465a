// Between numbers and the bits of any float type, by the rules of `convert`.
#pragma once

#include <cstdint>

#include "hlojit/hlo/element_type.h"

namespace hlojit {

// Exact, since f64 holds every value of every float type.
double DecodeFloat(ElementType type, uint64_t bits);

// Rounds once, to nearest with ties to even. A long double holds any f64 or 64-bit integer.
uint64_t EncodeFloat(ElementType type, long double value);

}  // namespace hlojit
