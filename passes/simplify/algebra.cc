// Identities of elementwise ops that hold for every input, signed zeros and NaN included.
#include <algorithm>
#include <cmath>
#include <limits>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/match.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
// How far to look for the conversions that a value was picked from.
constexpr int kMaxPickDepth = 3;

// The least and the greatest value that `maximum` and `minimum` can meet.
long double Least(ElementType type) {
  if (IsFloat(type)) return -kInfinity;
  return IsSigned(type) ? -std::ldexp(1.0L, BitWidth(type) - 1) : 0;
}
long double Greatest(ElementType type) {
  return IsFloat(type) ? kInfinity : Least(type) + (std::ldexp(1.0L, BitWidth(type)) - 1);
}
long double AllOnes(ElementType type) { return IsSigned(type) ? -1 : Greatest(type); }

// The c for which op(x, c) is x.
std::optional<long double> RightIdentity(Opcode opcode, ElementType type) {
  switch (opcode) {
    case Opcode::kAdd:
      return -0.0L;  // -0.0 + 0.0 is +0.0, so only adding -0.0 leaves x unchanged.
    case Opcode::kSubtract:
    case Opcode::kOr:
    case Opcode::kXor:
    case Opcode::kShiftLeft:
    case Opcode::kShiftRightArithmetic:
    case Opcode::kShiftRightLogical:
      return 0;
    case Opcode::kMultiply:
    case Opcode::kDivide:
    case Opcode::kPower:
      return 1;
    case Opcode::kAnd:
      return AllOnes(type);
    case Opcode::kMaximum:
      return Least(type);
    case Opcode::kMinimum:
      return Greatest(type);
    default:
      return std::nullopt;
  }
}

// The c for which op(x, c) is c. Floats have none, because of NaN.
std::optional<long double> Absorbing(Opcode opcode, ElementType type) {
  if (IsFloat(type)) return std::nullopt;
  if (opcode == Opcode::kMultiply || opcode == Opcode::kAnd) return 0;
  if (opcode == Opcode::kOr) return AllOnes(type);
  return std::nullopt;
}

// Both x / c and x * (1 / c) round the same exact value if c is a power of two. The reciprocal must
// be normal, or flushing subnormals would make it zero.
bool HasExactReciprocal(long double c, ElementType type) {
  int exponent = 0;
  return IsFloat(type) && BitWidth(type) >= 16 && std::abs(std::frexp(c, &exponent)) == 0.5L &&
         std::abs(exponent - 1) < FormatOf(type).bias;
}

Instruction* SimplifyWithConstant(Instruction& op, Instruction* x, Instruction* constant,
                                  Builder& b) {
  const std::optional<long double> c = SplatValue(*constant);
  if (!c) return nullptr;
  const ElementType type = op.type();
  const std::optional<long double> identity = RightIdentity(op.opcode(), type);
  if (identity && Match(*constant, m::Splat(*identity))) return x;
  if (c == Absorbing(op.opcode(), type)) return constant;
  if (op.is(Opcode::kDivide) && HasExactReciprocal(*c, type)) {
    return b.Multiply(x, b.Splat(op.shape(), 1 / *c));
  }
  if (op.is(Opcode::kPower) && *c == 2) return b.Multiply(x, x);
  return nullptr;
}

Instruction* SimplifyBinary(Instruction& op, Builder& b) {
  Instruction* x = op.operand(0);
  Instruction* y = op.operand(1);
  if (x->type() != op.type() || y->type() != op.type() || IsComplex(op.type())) return nullptr;
  if (x == y) {
    if (Match(op, m::AnyOf(m::And(), m::Or(), m::Maximum(), m::Minimum()))) return x;
    if (!IsFloat(op.type()) && Match(op, m::AnyOf(m::Subtract(), m::Xor()))) {
      return b.Splat(op.shape(), 0);
    }
  }
  if (Instruction* simpler = SimplifyWithConstant(op, x, y, b)) return simpler;
  return op.has(kCommutative) ? SimplifyWithConstant(op, y, x, b) : nullptr;
}

Instruction* SimplifySelect(Instruction& select, Builder& b) {
  Instruction* condition = select.operand(0);
  Instruction* if_true = select.operand(1);
  Instruction* if_false = select.operand(2);
  if (if_true == if_false) return if_true;
  if (const std::optional<long double> known = SplatValue(*condition)) {
    return *known != 0 ? if_true : if_false;
  }
  if (condition->is(Opcode::kNot)) return b.Select(condition->operand(0), if_false, if_true);
  const bool is_condition = condition->shape() == select.shape() &&
                            Match(select, m::Select(m::Any(), m::Splat(1), m::Splat(0)));
  return is_condition ? condition : SimplifyGuardedUpdate(select, b);
}

// Whether every element of `x` is a value of the 16-bit float type `narrow`.
bool FitsIn(Instruction& x, ElementType narrow, int depth) {
  if (const std::optional<long double> c = SplatValue(x)) {
    return Literal::Scalar(narrow, *c).Number(0) == *c;
  }
  if (x.is(Opcode::kConvert)) return HoldsExactly(x.operand(0)->type(), narrow);
  const auto picks = m::AnyOf(m::Abs(), m::Negate(), m::Maximum(), m::Minimum(), m::Clamp(),
                              m::Select(), m::Broadcast(), m::Reshape());
  if (depth == 0 || !Match(x, picks)) return false;
  return std::ranges::all_of(
      x.operands().subspan(x.is(Opcode::kSelect) ? 1 : 0),
      [&](Instruction* from) { return IsFloat(from->type()) && FitsIn(*from, narrow, depth - 1); });
}

Instruction* SimplifyConvert(Instruction& convert, Builder& b) {
  Instruction* middle = convert.operand(0);
  if (middle->type() == convert.type()) return middle;
  if (!middle->is(Opcode::kConvert)) return nullptr;
  Instruction* x = middle->operand(0);
  const ElementType from = x->type();
  const ElementType via = middle->type();
  if (HoldsExactly(from, via)) {
    // From a float an integer saturates, and from an integer it wraps.
    const bool would_wrap = IsInteger(from) && IsFloat(via) && IsInteger(convert.type()) &&
                            !HoldsExactly(from, convert.type());
    return would_wrap ? nullptr : b.Convert(x, convert.type());
  }
  const bool is_round_trip =
      from == convert.type() && IsFloat(via) && BitWidth(via) == 16 && HoldsExactly(via, from);
  return is_round_trip && FitsIn(*x, via, kMaxPickDepth) ? x : nullptr;
}

Instruction* SimplifyBitcast(Instruction& bitcast) {
  Instruction* x = bitcast.operand(0);
  if (x->shape() == bitcast.shape()) return x;
  const bool cancels = x->is(Opcode::kBitcastConvert) && x->operand(0)->shape() == bitcast.shape();
  return cancels ? x->operand(0) : nullptr;
}

bool KeepsEveryBit(const Instruction& reduce_precision) {
  const auto& kept = reduce_precision.attrs<ReducePrecisionAttrs>();
  const FloatFormat format = FormatOf(reduce_precision.type());
  return kept.exponent_bits >= format.exponent_bits && kept.mantissa_bits >= format.mantissa_bits;
}

// JAX builds masks from 64-bit positions, which would take two registers where one does.
Instruction* NarrowIotaCompare(Instruction& compare, Builder& b) {
  const auto is_wide_iota = [](const Instruction* x) {
    return x->is(Opcode::kIota) && x->type() == ElementType::kS64 &&
           x->shape().element_count() <= INT32_MAX;
  };
  if (!std::ranges::all_of(compare.operands(), is_wide_iota)) return nullptr;
  const auto narrow = [&](const Instruction* x) {
    return b.Iota(x->shape().WithType(ElementType::kS32), x->attrs<IotaAttrs>().dim);
  };
  return b.Op(Opcode::kCompare, {narrow(compare.operand(0)), narrow(compare.operand(1))},
              compare.attrs());
}

}  // namespace

Instruction* SimplifyAlgebra(Instruction& instruction, Builder& b) {
  switch (instruction.opcode()) {
    case Opcode::kSelect:
      return SimplifySelect(instruction, b);
    case Opcode::kCompare:
      return NarrowIotaCompare(instruction, b);
    case Opcode::kConvert:
      return SimplifyConvert(instruction, b);
    case Opcode::kBitcastConvert:
      return SimplifyBitcast(instruction);
    case Opcode::kReducePrecision:
      return KeepsEveryBit(instruction) ? instruction.operand(0) : nullptr;
    case Opcode::kNegate:
    case Opcode::kNot: {
      // f8e8m0fnu has no negative values to come back from.
      const Instruction& inner = *instruction.operand(0);
      const bool cancels =
          inner.is(instruction.opcode()) && inner.type() != ElementType::kF8E8M0FNU;
      return cancels ? inner.operand(0) : nullptr;
    }
    default:
      return instruction.has(kElementwise) && instruction.operand_count() == 2
                 ? SimplifyBinary(instruction, b)
                 : nullptr;
  }
}

}  // namespace hlojit
