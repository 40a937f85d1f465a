#include "hlojit/codegen/emit/elements/integer_ops.h"

#include <cstdint>

#include "hlojit/codegen/emit/elements/calls.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

using enum llvm::CmpInst::Predicate;

// The quotient by a divisor that is not 0, nor -1 if signed.
Lanes SafeQuotient(Lanes x, Lanes y, bool is_signed, bool is_constant) {
  llvm::IRBuilder<>& b = x.builder();
  if (is_constant || !x.type()->isVectorTy() || x.width() > 32) {
    return x.With(is_signed ? b.CreateSDiv(x.value(), y.value())
                            : b.CreateUDiv(x.value(), y.value()));
  }
  // Vector units divide only floats. With bits to spare, no quotient rounds up to an integer.
  llvm::Type* real = x.FloatType(x.width() <= 16 ? 32 : 64);
  const auto to_real = is_signed ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  llvm::Value* dividend = b.CreateCast(to_real, x.value(), real);
  llvm::Value* quotient = b.CreateFDiv(dividend, b.CreateCast(to_real, y.value(), real));
  return x.With(is_signed ? b.CreateFPToSI(quotient, x.type())
                          : b.CreateFPToUI(quotient, x.type()));
}

Lanes Divide(Lanes x, Lanes y, bool is_signed) {
  const bool is_constant = llvm::isa<llvm::Constant>(y.value());
  // A lane past the end of an array may be poison, and dividing by that is undefined.
  if (!is_constant) y = y.With(y.builder().CreateFreeze(y.value()));
  const Lanes is_unsafe = is_signed ? y.Equals(0) | y.Equals(-1) : y.Equals(0);
  Lanes quotient = SafeQuotient(x, y.Unless(is_unsafe, 1), is_signed, is_constant);
  if (is_signed) quotient = quotient.Unless(y.Equals(-1), -x);
  return quotient.Unless(y.Equals(0), -1);
}

// Squares and multiplies until every lane's exponent, read as unsigned, is used up.
void EmitPowerLoop(llvm::Function& function) {
  llvm::LLVMContext& context = function.getContext();
  auto* entry = llvm::BasicBlock::Create(context, "", &function);
  auto* loop = llvm::BasicBlock::Create(context, "", &function);
  auto* exit = llvm::BasicBlock::Create(context, "", &function);
  llvm::IRBuilder<> b(entry);
  b.CreateBr(loop);
  b.SetInsertPoint(loop);
  const auto start = [&](llvm::Value* value) {
    llvm::PHINode* phi = b.CreatePHI(value->getType(), 2);
    phi->addIncoming(value, entry);
    return Lanes(b, phi);
  };
  const auto update = [&](Lanes variable, Lanes value) {
    llvm::cast<llvm::PHINode>(variable.value())->addIncoming(value.value(), loop);
    return value;
  };
  const Lanes base = start(function.getArg(0));
  const Lanes exponent = start(function.getArg(1));
  const Lanes product = start(base.Splat(1).value());
  const Lanes result = update(product, product.Unless(exponent.Resize(1), product * base));
  update(base, base * base);
  llvm::Value* remains = update(exponent, exponent >> 1).Differs(0).value();
  b.CreateCondBr(remains->getType()->isVectorTy() ? b.CreateOrReduce(remains) : remains, loop,
                 exit);
  b.SetInsertPoint(exit);
  b.CreateRet(result.value());
}

Lanes Power(Lanes x, Lanes y, bool is_signed) {
  llvm::IRBuilder<>& b = x.builder();
  llvm::Function* function = Helper(x.module(), "power", x.type(), 2, EmitPowerLoop);
  const Lanes power = x.With(b.CreateCall(function, {x.value(), b.CreateFreeze(y.value())}));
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
  const Lanes is_defined_everywhere = x.With(x.builder().getFalse());
  switch (opcode) {
    case Opcode::kAbs:
      return is_signed ? x.Call(intrinsic::abs, is_defined_everywhere) : x;
    case Opcode::kCountLeadingZeros:
      return x.Call(intrinsic::ctlz, is_defined_everywhere);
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

Lanes BinaryOp(Opcode opcode, Lanes x, Lanes y, bool is_signed) {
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
    case kDivide:    return Divide(x, y, is_signed);
    case kRemainder: return x - Divide(x, y, is_signed) * y;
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

Lanes IntegerOp(Opcode opcode, absl::Span<const Lanes> operands, bool is_signed) {
  if (operands.size() == 1) return UnaryOp(opcode, operands[0], is_signed);
  return BinaryOp(opcode, operands[0], operands[1], is_signed);
}

Lanes CompareIntegers(Direction direction, Lanes x, Lanes y, bool is_signed) {
  // In the order of Direction.
  constexpr llvm::CmpInst::Predicate kSigned[] = {ICMP_EQ,  ICMP_NE,  ICMP_SLT,
                                                  ICMP_SLE, ICMP_SGT, ICMP_SGE};
  const llvm::CmpInst::Predicate predicate = kSigned[static_cast<int>(direction)];
  return x.Compare(is_signed ? predicate : llvm::ICmpInst::getUnsignedPredicate(predicate), y);
}

}  // namespace hlojit
