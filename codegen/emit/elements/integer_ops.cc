#include "hlojit/codegen/emit/elements/integer_ops.h"

#include <array>
#include <cstdint>

#include "hlojit/codegen/emit/elements/calls.h"
#include "hlojit/hlo/status.h"
#include "llvm/IR/PatternMatch.h"

namespace hlojit {
namespace {

using enum llvm::CmpInst::Predicate;

// Vector units divide only floats. With bits to spare, no quotient rounds up to an integer.
Lanes QuotientByFloats(Lanes x, Lanes y, bool is_signed) {
  llvm::IRBuilder<>& b = x.builder();
  llvm::Type* real = x.FloatType(x.width() <= 16 ? 32 : 64);
  const auto to_real = is_signed ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  llvm::Value* dividend = b.CreateCast(to_real, x.value(), real);
  llvm::Value* quotient = b.CreateFDiv(dividend, b.CreateCast(to_real, y.value(), real));
  return x.With(is_signed ? b.CreateFPToSI(quotient, x.type())
                          : b.CreateFPToUI(quotient, x.type()));
}

// No float holds 64 bits. A reciprocal that is a little too small, whichever way things round,
// gives the quotient's first 49 bits. The same on what remains leaves it at most 1 short.
Lanes LongQuotientByFloats(Lanes x, Lanes y, bool is_signed) {
  if (is_signed) {
    const Lanes quotient = LongQuotientByFloats(x.Abs(), y.Abs(), /*is_signed=*/false);
    return quotient.Unless((x ^ y).Compare(ICMP_SLT, 0), -quotient);
  }
  llvm::IRBuilder<>& b = x.builder();
  const auto real = [&](Lanes v) { return v.With(b.CreateUIToFP(v.value(), v.FloatType(64))); };
  const Lanes divisor = real(y);
  const Lanes reciprocal = divisor.Splat(1 - 0x1p-50) / divisor;
  const auto estimate = [&](Lanes v) {
    return v.With(b.CreateFPToUI((real(v) * reciprocal).value(), v.type()));
  };
  const Lanes first = estimate(x);
  const Lanes quotient = first + estimate(x - first * y);
  return quotient.Unless(x - quotient * y >= y, quotient + 1);
}

// The quotient by a divisor that is not 0, nor -1 if signed.
Lanes SafeQuotient(Lanes x, Lanes y, bool is_signed, const Target& target) {
  namespace m = llvm::PatternMatch;
  if (x.type()->isVectorTy() && !m::match(y.value(), m::m_Power2())) {
    // LLVM makes a product of a division by a constant, but no vector unit has that for 64 bits.
    if (x.width() < 64 && !llvm::isa<llvm::Constant>(y.value())) {
      return QuotientByFloats(x, y, is_signed);
    }
    // Only AVX-512 can both convert and multiply such lanes.
    if (x.width() == 64 && target.vector_bytes == 64) return LongQuotientByFloats(x, y, is_signed);
  }
  llvm::IRBuilder<>& b = x.builder();
  return x.With(is_signed ? b.CreateSDiv(x.value(), y.value())
                          : b.CreateUDiv(x.value(), y.value()));
}

Lanes Divide(Lanes x, Lanes y, bool is_signed, const Target& target) {
  // A lane past the end of an array may be poison, and dividing by that is undefined.
  if (!llvm::isa<llvm::Constant>(y.value())) y = y.With(y.builder().CreateFreeze(y.value()));
  const Lanes is_unsafe = is_signed ? y.Equals(0) | y.Equals(-1) : y.Equals(0);
  Lanes quotient = SafeQuotient(x, y.Unless(is_unsafe, 1), is_signed, target);
  if (is_signed) quotient = quotient.Unless(y.Equals(-1), -x);
  return quotient.Unless(y.Equals(0), -1);
}

// Squares and multiplies until every lane's exponent, read as unsigned, is used up.
Lanes PowerBySquaring(absl::Span<const Lanes> operands) {
  std::array state = {operands[0], operands[1], operands[0].Splat(1)};
  RepeatWhileAny(absl::MakeSpan(state), [&] {
    auto& [base, exponent, product] = state;
    product = product.Unless(exponent.Resize(1), product * base);
    base = base * base;
    exponent = exponent >> 1;
    return exponent.Differs(0);
  });
  return state.back();
}

Lanes Power(Lanes x, Lanes y, bool is_signed) {
  const Lanes power = CallHelper("power", {x, y}, PowerBySquaring);
  if (!is_signed) return power;
  // For 1 and -1 only the exponent's parity counts, which reading it as unsigned keeps.
  return power.Unless(y.Compare(ICMP_SLT, 0) & x.Differs(1) & x.Differs(-1), 0);
}

Lanes MultiplyHigh(Lanes x, Lanes y, bool is_signed) {
  const int width = x.width();
  return ((x.Resize(2 * width, is_signed) * y.Resize(2 * width, is_signed)) >> width).Resize(width);
}

Lanes UnaryOp(Opcode opcode, Lanes x, bool is_signed) {
  namespace intrinsic = llvm::Intrinsic;
  switch (opcode) {
    case Opcode::kAbs:
      return is_signed ? x.Abs() : x;
    case Opcode::kCountLeadingZeros:
      return x.Call(intrinsic::ctlz, x.With(x.builder().getFalse()));  // Defined for 0.
    case Opcode::kNegate:
      return -x;
    case Opcode::kNot:
      return ~x;
    case Opcode::kPopcnt:
      return x.Call(intrinsic::ctpop);
    case Opcode::kSign:
      return is_signed ? x.Call(intrinsic::smin, 1).Call(intrinsic::smax, -1)
                       : x.Call(intrinsic::umin, 1);
    default:
      HLOJIT_UNREACHABLE();
  }
}

Lanes BinaryOp(Opcode opcode, Lanes x, Lanes y, bool is_signed, const Target& target) {
  using enum Opcode;
  namespace intrinsic = llvm::Intrinsic;
  const bool is_pred = x.width() == 1;
  const int top_bit = x.width() - 1;
  // clang-format off
  switch (opcode) {
    case kAdd:       return is_pred ? x | y : x + y;
    case kSubtract:  return x - y;
    case kMultiply:  return is_pred ? x & y : x * y;
    case kMulhi:     return MultiplyHigh(x, y, is_signed);
    case kDivide:    return Divide(x, y, is_signed, target);
    case kRemainder: return x - Divide(x, y, is_signed, target) * y;
    case kPower:     return Power(x, y, is_signed);
    case kMaximum:   return is_pred ? x | y : x.Call(is_signed ? intrinsic::smax : intrinsic::umax, y);
    case kMinimum:   return is_pred ? x & y : x.Call(is_signed ? intrinsic::smin : intrinsic::umin, y);
    case kAnd:       return x & y;
    case kOr:        return x | y;
    case kXor:       return x ^ y;
    case kShiftLeft:            return (x << y).Unless(y > top_bit, 0);
    case kShiftRightLogical:    return (x >> y).Unless(y > top_bit, 0);
    case kShiftRightArithmetic: return x.ShiftRightSigned(y.Call(intrinsic::umin, top_bit));
    default:         HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

}  // namespace

Lanes IntegerOp(Opcode opcode, absl::Span<const Lanes> operands, bool is_signed,
                const Target& target) {
  if (operands.size() == 1) return UnaryOp(opcode, operands[0], is_signed);
  return BinaryOp(opcode, operands[0], operands[1], is_signed, target);
}

Lanes CompareIntegers(Direction direction, Lanes x, Lanes y, bool is_signed) {
  // In the order of Direction.
  constexpr llvm::CmpInst::Predicate kSigned[] = {ICMP_EQ,  ICMP_NE,  ICMP_SLT,
                                                  ICMP_SLE, ICMP_SGT, ICMP_SGE};
  const llvm::CmpInst::Predicate predicate = kSigned[static_cast<int>(direction)];
  return x.Compare(is_signed ? predicate : llvm::ICmpInst::getUnsignedPredicate(predicate), y);
}

}  // namespace hlojit
