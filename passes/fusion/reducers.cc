#include "hlojit/passes/fusion/reducers.h"

#include <cmath>

namespace hlojit {

std::optional<Monoid> AsMonoid(const Computation& reducer) {
  using enum Opcode;
  const Instruction& root = *reducer.root();
  const ElementType type = root.type();
  if (root.operand_count() != 2 || root.operand(0) == root.operand(1) || IsNarrowFloat(type) ||
      !root.operand(0)->is(kParameter) || !root.operand(1)->is(kParameter)) {
    return std::nullopt;
  }
  const auto monoid = [&](long double identity, bool is_idempotent) {
    return Monoid{root.opcode(), Literal::Scalar(type, identity), is_idempotent};
  };
  switch (root.opcode()) {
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
