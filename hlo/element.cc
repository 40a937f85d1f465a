#include "hlojit/hlo/element.h"

#include <algorithm>
#include <cmath>

#include "hlojit/hlo/float_bits.h"

namespace hlojit {

Element Element::FromNumber(ElementType type, long double value) {
  if (IsFloat(type)) return {type, EncodeFloat(type, value)};
  if (type == ElementType::kPred) return {type, value != 0};
  const uint64_t largest = ~uint64_t{0} >> (64 - BitWidth(type) + (IsSigned(type) ? 1 : 0));
  const long double smallest = IsSigned(type) ? -1.0L - largest : 0;
  value = std::isnan(value) ? 0 : std::clamp<long double>(value, smallest, largest);
  return FromBits(type, value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value));
}

long double Element::Number() const {
  if (IsFloat(type)) return DecodeFloat(type, bits);
  return IsSigned(type) ? static_cast<long double>(Signed()) : static_cast<long double>(bits);
}

Element Element::To(ElementType target) const {
  if (target == type) return *this;
  if (IsFloat(type) || !IsInteger(target)) return FromNumber(target, Number());
  return FromBits(target, IsSigned(type) ? Signed() : bits);
}

}  // namespace hlojit
