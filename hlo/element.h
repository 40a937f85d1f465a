#pragma once

#include <cstdint>

#include "hlojit/hlo/element_type.h"

namespace hlojit {

// One value of a pred, integer or float type.
struct Element {
  ElementType type = ElementType::kPred;
  uint64_t bits = 0;  // Zero-extended.

  // Keeps as many of the low bits as the type has.
  static Element FromBits(ElementType type, uint64_t bits) {
    return {type, bits & ~uint64_t{0} >> (64 - BitWidth(type))};
  }
  // As `convert` does from a float: floats round, integers truncate and saturate.
  static Element FromNumber(ElementType type, long double value);

  // The bits, with the top one extended whatever the type.
  int64_t Signed() const {
    const int unused = 64 - BitWidth(type);
    return static_cast<int64_t>(bits << unused) >> unused;
  }
  long double Number() const;  // Exact for every type.
  // What `convert` gives.
  Element To(ElementType target) const;
};

}  // namespace hlojit
