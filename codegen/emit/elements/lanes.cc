#include "hlojit/codegen/emit/elements/lanes.h"

namespace hlojit {

using enum llvm::Instruction::BinaryOps;
using enum llvm::CmpInst::Predicate;

llvm::Value* Lanes::Operand::As(llvm::Type* type) const {
  if (value_ != nullptr) return value_;
  if (type->isFPOrFPVectorTy()) return llvm::ConstantFP::get(type, real_);
  return llvm::ConstantInt::get(type,
                                llvm::APInt(64, integer_).zextOrTrunc(type->getScalarSizeInBits()));
}

llvm::Type* Lanes::FloatType(int bits) const {
  if (bits == 16) return type()->getWithNewType(b_->getHalfTy());
  return type()->getWithNewType(bits == 32 ? b_->getFloatTy() : b_->getDoubleTy());
}

Lanes Lanes::Resize(int bits, bool is_signed) const {
  if (is_float()) return With(b_->CreateFPCast(value_, FloatType(bits)));
  return With(b_->CreateIntCast(value_, IntegerType(bits), is_signed));
}

Lanes Lanes::Binary(llvm::Instruction::BinaryOps opcode, Operand y) const {
  return With(b_->CreateBinOp(opcode, value_, y.As(type())));
}

Lanes Lanes::operator+(Operand y) const { return Binary(is_float() ? FAdd : Add, y); }
Lanes Lanes::operator-(Operand y) const { return Binary(is_float() ? FSub : Sub, y); }
Lanes Lanes::operator*(Operand y) const { return Binary(is_float() ? FMul : Mul, y); }
Lanes Lanes::operator/(Operand y) const { return Binary(FDiv, y); }
Lanes Lanes::operator&(Operand y) const { return Binary(And, y); }
Lanes Lanes::operator|(Operand y) const { return Binary(Or, y); }
Lanes Lanes::operator^(Operand y) const { return Binary(Xor, y); }
Lanes Lanes::operator<<(Operand y) const { return Binary(Shl, y); }
Lanes Lanes::operator>>(Operand y) const { return Binary(LShr, y); }
Lanes Lanes::ShiftRightSigned(Operand y) const { return Binary(AShr, y); }
Lanes Lanes::operator-() const {
  return With(is_float() ? b_->CreateFNeg(value_) : b_->CreateNeg(value_));
}

Lanes Lanes::Compare(llvm::CmpInst::Predicate predicate, Operand y) const {
  return With(b_->CreateCmp(predicate, value_, y.As(type())));
}

Lanes Lanes::operator<(Operand y) const { return Compare(is_float() ? FCMP_OLT : ICMP_ULT, y); }
Lanes Lanes::operator<=(Operand y) const { return Compare(is_float() ? FCMP_OLE : ICMP_ULE, y); }
Lanes Lanes::operator>(Operand y) const { return Compare(is_float() ? FCMP_OGT : ICMP_UGT, y); }
Lanes Lanes::operator>=(Operand y) const { return Compare(is_float() ? FCMP_OGE : ICMP_UGE, y); }
Lanes Lanes::Equals(Operand y) const { return Compare(is_float() ? FCMP_OEQ : ICMP_EQ, y); }
Lanes Lanes::Differs(Operand y) const { return Compare(is_float() ? FCMP_UNE : ICMP_NE, y); }

Lanes Lanes::Call(llvm::Intrinsic::ID intrinsic) const {
  return With(b_->CreateUnaryIntrinsic(intrinsic, value_));
}

Lanes Lanes::Call(llvm::Intrinsic::ID intrinsic, Operand y) const {
  return With(b_->CreateBinaryIntrinsic(intrinsic, value_, y.As(type())));
}

Lanes Lanes::Abs() const {
  return is_float() ? Call(llvm::Intrinsic::fabs)
                    : Call(llvm::Intrinsic::abs, With(b_->getFalse()));
}

Lanes Lanes::Fma(Operand y, Operand z) const {
  return With(b_->CreateFMA(value_, y.As(type()), z.As(type())));
}

Lanes Lanes::AtLeast(Operand low) const { return Unless(Splat(low) > *this, low); }
Lanes Lanes::AtMost(Operand high) const { return Unless(Splat(high) < *this, high); }

Lanes Lanes::WithSignOf(const Lanes& source) const {
  return (AsInteger() | (source.AsInteger() & (uint64_t{1} << (width() - 1)))).AsFloat();
}

Lanes Lanes::Unless(const Lanes& condition, Operand replacement) const {
  return With(b_->CreateSelect(condition.value(), replacement.As(type()), value_));
}

}  // namespace hlojit
