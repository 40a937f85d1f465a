#include "hlojit/codegen/emit/elements/float_ops.h"

#include <cmath>
#include <cstdint>
#include <utility>

#include "hlojit/codegen/emit/elements/calls.h"
#include "hlojit/codegen/emit/elements/integer_ops.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/status.h"
#include "llvm/IR/PatternMatch.h"

namespace hlojit {
namespace {

using enum FloatFormat::Specials;
using enum llvm::CmpInst::Predicate;
namespace intrinsic = llvm::Intrinsic;

// The number in every lane of `x`, if that is a constant and not NaN.
const llvm::APFloat* ConstantNumber(const Lanes& x) {
  const llvm::APFloat* number = nullptr;
  namespace m = llvm::PatternMatch;
  return m::match(x.value(), m::m_APFloat(number)) && !number->isNaN() ? number : nullptr;
}

Lanes Extremum(bool is_maximum, Lanes x, Lanes y, const Target& target) {
  if (!target.is_x86) return x.Call(is_maximum ? intrinsic::maximum : intrinsic::minimum, y);
  // x86's own instruction gives its first operand in a tie, and if either is NaN.
  const auto pick = [&](Lanes a, Lanes b) { return is_maximum ? a.AtLeast(b) : a.AtMost(b); };
  if (ConstantNumber(x) != nullptr) std::swap(x, y);
  if (const llvm::APFloat* number = ConstantNumber(y)) {
    const bool must_win_ties = number->isZero() && number->isNegative() != is_maximum;
    return must_win_ties ? x.Unless(is_maximum ? x <= y : x >= y, y) : pick(x, y);
  }
  // So the two orders differ just where there are zeros of both signs or a NaN. Or-ing them gives
  // -0 or a NaN there, and subtracting their difference, -0, turns the former into +0.
  const Lanes first = pick(x, y).AsInteger();
  const Lanes second = pick(y, x).AsInteger();
  const Lanes merged = (first | second).AsFloat();
  return is_maximum ? merged - (first ^ second).AsFloat() : merged;
}

Lanes Arithmetic(llvm::Instruction::BinaryOps opcode, Lanes x, Lanes y, const Target& target) {
  llvm::FastMathFlags flags;
  flags.setAllowContract(target.fast_math);
  flags.setAllowReciprocal(target.fast_math);
  return x.With(x.builder().CreateBinOpFMF(opcode, x.value(), y.value(), flags));
}

// Long division, with digits as wide as the mantissa, so that one step nearly always does it. A
// step divides by |y| times a power of two for which the quotient is an exact integer or one too
// large. Either way one FMA gives the remainder exactly.
Lanes RemainderByLongDivision(absl::Span<const Lanes> operands) {
  const Lanes& x = operands[0];
  const Lanes divisor = operands[1].Abs().Unless(operands[1].Equals(0), NAN);
  const int mantissa_bits = x.type()->getFPMantissaWidth() - 1;
  const int64_t mantissa_mask = (int64_t{1} << mantissa_bits) - 1;
  const Lanes normal = divisor.Unless(divisor < 1, divisor * std::ldexp(1, mantissa_bits));
  const Lanes unit = x.Splat(std::ldexp(1, 1 - mantissa_bits));
  const Lanes scaled_mantissa = ((normal.AsInteger() & mantissa_mask) | unit.AsInteger()).AsFloat();
  Lanes rest = x.Abs();
  RepeatWhileAny({&rest, 1}, [&] {
    const Lanes binade = (rest.AsInteger() & ~mantissa_mask).AsFloat();
    const Lanes multiple = divisor.AtLeast(binade * scaled_mantissa);
    const Lanes quotient = (rest / multiple).Call(intrinsic::floor);
    const Lanes left = (-quotient).Fma(multiple, rest);
    rest = left.Unless(left < 0, left + multiple).Unless(rest < divisor, rest);
    return rest >= divisor;
  });
  return rest.Abs().WithSignOf(x);
}

Lanes Remainder(Lanes x, Lanes y, const Target& target) {
  // For a scalar the C library is quicker, as it branches past the division where it can.
  if (!target.has_fma || !x.type()->isVectorTy())
    return x.With(x.builder().CreateFRem(x.value(), y.value()));
  return CallHelper("fmod", {x, y}, RemainderByLongDivision);
}

}  // namespace

Lanes FloatOp(Opcode opcode, absl::Span<const Lanes> operands, const Target& target) {
  using enum Opcode;
  const Lanes& x = operands.front();
  const Lanes& y = operands.back();
  // clang-format off
  switch (opcode) {
    case kAbs:              return x.Abs();
    case kNegate:           return -x;
    case kSign:             return x.Unless(x.Abs() > 0, x.Splat(1).WithSignOf(x));
    case kCeil:             return x.Call(intrinsic::ceil);
    case kFloor:            return x.Call(intrinsic::floor);
    case kRoundNearestAfz:  return x.Call(intrinsic::round);
    case kRoundNearestEven: return x.Call(intrinsic::roundeven);
    case kIsFinite:         return x.Abs() < HUGE_VAL;
    case kSqrt:             return x.Call(intrinsic::sqrt);
    case kAdd:              return Arithmetic(llvm::Instruction::FAdd, x, y, target);
    case kSubtract:         return Arithmetic(llvm::Instruction::FSub, x, y, target);
    case kMultiply:         return Arithmetic(llvm::Instruction::FMul, x, y, target);
    case kDivide:           return Arithmetic(llvm::Instruction::FDiv, x, y, target);
    case kRemainder:        return Remainder(x, y, target);
    case kMaximum:
    case kMinimum:          return Extremum(opcode == kMaximum, x, y, target);
    default:                HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

Lanes CompareFloats(Direction direction, Lanes x, Lanes y) {
  // In the order of Direction.
  constexpr llvm::CmpInst::Predicate kPredicates[] = {FCMP_OEQ, FCMP_UNE, FCMP_OLT,
                                                      FCMP_OLE, FCMP_OGT, FCMP_OGE};
  return x.Compare(kPredicates[static_cast<int>(direction)], y);
}

Lanes FloatToInteger(Lanes x, int bits, bool is_signed) {
  llvm::IRBuilder<>& b = x.builder();
  const int value_bits = is_signed ? bits - 1 : bits;
  const double limit = std::ldexp(1, value_bits);
  const Lanes number = is_signed ? x.Unless(x.IsNan(), 0).AtLeast(-limit) : x.Splat(0).AtLeast(x);
  if (bits < 32) {
    return x.With(b.CreateFPToSI(number.AtMost(limit - 1).value(), x.IntegerType(32))).Resize(bits);
  }
  // The largest integer may be no float, so it is put in afterwards.
  const auto cast = is_signed ? llvm::Instruction::FPToSI : llvm::Instruction::FPToUI;
  return x.With(b.CreateCast(cast, number.value(), x.IntegerType(bits)))
      .Unless(x >= limit, ~uint64_t{0} >> (64 - value_bits));
}

Lanes RoundStochastically(Lanes x, Lanes random) {
  const Lanes whole = x.Abs().Call(intrinsic::floor);
  const Lanes scaled_fraction = (x.Abs() - whole) * std::ldexp(1, random.width());
  const Lanes threshold = FloatToInteger(scaled_fraction, random.width(), /*is_signed=*/false);
  return whole.Unless(random < threshold, whole + 1).WithSignOf(x);
}

Lanes CompareInTotalOrder(Direction direction, Lanes x, Lanes y, ElementType type) {
  if (!FormatOf(type).has_sign) return CompareIntegers(direction, x, y, /*is_signed=*/false);
  const auto key = [](Lanes bits) { return bits ^ (bits.ShiftRightSigned(bits.width() - 1) >> 1); };
  const Lanes x_key = key(x);
  return CompareIntegers(direction, x_key, key(y), /*is_signed=*/true);
}

Lanes ReducePrecision(Lanes code, ElementType type, const ReducePrecisionAttrs& attrs) {
  const FloatFormat format = FormatOf(type);
  const uint64_t magnitude_mask =
      (uint64_t{1} << (format.exponent_bits + format.mantissa_bits)) - 1;
  const uint64_t overflow_code = EncodeFloat(type, HUGE_VAL);
  Lanes magnitude = code & magnitude_mask;
  if (attrs.mantissa_bits < format.mantissa_bits) {
    const int dropped = format.mantissa_bits - attrs.mantissa_bits;
    const int64_t step = int64_t{1} << dropped;
    magnitude = (magnitude + (step / 2 - 1) + ((magnitude >> dropped) & 1)) & -step;
    // A carry reaches an infinity by itself; without one, it must stop at what stands for it.
    if (format.specials != kIeee) magnitude = magnitude.Call(intrinsic::umin, overflow_code);
  }
  if (attrs.exponent_bits < format.exponent_bits) {
    const int64_t reach = (int64_t{1} << (attrs.exponent_bits - 1)) - 1;
    const int64_t too_large = (format.bias + reach + 1) << format.mantissa_bits;
    const int64_t smallest = (format.bias - reach + 1) << format.mantissa_bits;
    // Vector units compare signed numbers faster, and below 16 bits the top bit may be in use.
    const auto less = code.width() < 16 ? ICMP_ULT : ICMP_SLT;
    magnitude = magnitude.Splat(overflow_code)
                    .Unless(magnitude.Compare(less, too_large), magnitude)
                    .Unless(magnitude.Compare(less, smallest), EncodeFloat(type, 0));
  }
  const Lanes result = magnitude | (code & ~magnitude_mask);
  return format.specials == kNegativeZeroNan ? result.Unless(magnitude.Equals(0), 0) : result;
}

}  // namespace hlojit
