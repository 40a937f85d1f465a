#include "hlojit/hlo/analysis/monoids.h"

#include <cmath>

#include "hlojit/hlo/analysis/reducers.h"

namespace hlojit {

using enum Opcode;

std::optional<long double> IdentityOf(Opcode opcode, ElementType type) {
  // The formats of 8 bits or fewer lack an infinity, or even a zero.
  const bool is_tiny_float = IsFloat(type) && BitWidth(type) <= 8;
  if (is_tiny_float && !FormatOf(type).has_sign) return std::nullopt;
  if ((is_tiny_float || IsComplex(type)) && opcode != kAdd) return std::nullopt;
  switch (opcode) {
    case kAdd:
      return -0.0;  // Adding +0 would turn -0 into +0.
    case kMultiply:
      return 1;
    case kMaximum:
      return type == ElementType::kPred ? 0 : -INFINITY;
    case kMinimum:
      return INFINITY;
    case kAnd:
      return IsSigned(type) ? -1 : INFINITY;
    case kOr:
    case kXor:
      return 0;
    default:
      return std::nullopt;
  }
}

std::optional<Monoid> AsMonoid(const Computation& reducer) {
  const std::optional<std::vector<Opcode>> opcodes = PlainOps(reducer);
  if (!opcodes) return std::nullopt;
  const std::vector<Shape> results = reducer.root()->shape().Leaves();
  Monoid monoid;
  for (size_t i = 0; i < results.size(); ++i) {
    const Opcode opcode = (*opcodes)[i];
    const ElementType type = results[i].type();
    const std::optional<long double> identity = IdentityOf(opcode, type);
    if (!identity || IsNarrowFloat(type) || IsComplex(type)) return std::nullopt;
    monoid.identities.push_back(Literal::Scalar(type, *identity));
    monoid.is_idempotent &= opcode != kAdd && opcode != kMultiply && opcode != kXor;
  }
  return monoid;
}

}  // namespace hlojit
