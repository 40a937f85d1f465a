#include "hlojit/passes/fusion/reducers.h"

#include <cmath>

#include "hlojit/passes/exactness.h"

namespace hlojit {

std::optional<Monoid> AsMonoid(const Computation& reducer) {
  using enum Opcode;
  const std::optional<Opcode> opcode = PlainBinaryOp(reducer);
  const ElementType type = reducer.root()->type();
  if (!opcode || IsNarrowFloat(type)) return std::nullopt;
  const auto monoid = [&](long double identity, bool is_idempotent) {
    return Monoid{*opcode, Literal::Scalar(type, identity), is_idempotent};
  };
  switch (*opcode) {
    case kAdd:
      return monoid(-0.0, false);  // Adding +0 would turn -0 into +0.
    case kMultiply:
      return monoid(1, false);
    case kMaximum:
      return monoid(type == ElementType::kPred ? 0 : -INFINITY, true);
    case kMinimum:
      return monoid(INFINITY, true);
    case kAnd:
      return monoid(IsSigned(type) ? -1 : INFINITY, true);
    case kOr:
      return monoid(0, true);
    case kXor:
      return monoid(0, false);
    default:
      return std::nullopt;
  }
}

}  // namespace hlojit
