// LLVM values with operators, so that emitted arithmetic reads as arithmetic.
#pragma once

#include <concepts>
#include <cstdint>

#include "llvm/IR/IRBuilder.h"

namespace hlojit {

// A scalar or a vector, of floats or integers. Each operator emits one instruction. On integers,
// `>>` and the comparisons are unsigned; on floats, every comparison but != is false with a NaN.
class Lanes {
 public:
  // Another value of the same type, or a number to repeat in every lane.
  class Operand {
   public:
    Operand(const Lanes& lanes) : value_(lanes.value()) {}
    Operand(std::integral auto number) : integer_(number), real_(number) {}
    Operand(double number) : real_(number) {}
    llvm::Value* As(llvm::Type* type) const;

   private:
    llvm::Value* value_ = nullptr;
    int64_t integer_ = 0;
    double real_ = 0;
  };

  Lanes(llvm::IRBuilder<>& builder, llvm::Value* value) : b_(&builder), value_(value) {}

  llvm::IRBuilder<>& builder() const { return *b_; }
  llvm::Module& module() const { return *b_->GetInsertBlock()->getModule(); }
  llvm::Value* value() const { return value_; }
  llvm::Type* type() const { return value_->getType(); }
  bool is_float() const { return type()->isFPOrFPVectorTy(); }
  int width() const { return static_cast<int>(type()->getScalarSizeInBits()); }
  // Types with as many lanes as this has.
  llvm::Type* IntegerType(int bits) const { return type()->getWithNewType(b_->getIntNTy(bits)); }
  llvm::Type* FloatType(int bits) const;

  Lanes With(llvm::Value* value) const { return {*b_, value}; }
  Lanes Splat(Operand number) const { return With(number.As(type())); }

  // The same bits.
  Lanes AsInteger() const { return With(b_->CreateBitCast(value_, IntegerType(width()))); }
  Lanes AsFloat() const { return With(b_->CreateBitCast(value_, FloatType(width()))); }
  // Integers to another width, floats to another width, and signed integers to floats.
  Lanes Resize(int bits, bool is_signed = false) const;
  Lanes ToFloat(int bits) const { return With(b_->CreateSIToFP(value_, FloatType(bits))); }

  Lanes operator+(Operand y) const;
  Lanes operator-(Operand y) const;
  Lanes operator*(Operand y) const;
  Lanes operator/(Operand y) const;  // Floats only.
  Lanes operator&(Operand y) const;
  Lanes operator|(Operand y) const;
  Lanes operator^(Operand y) const;
  Lanes operator<<(Operand y) const;
  Lanes operator>>(Operand y) const;
  Lanes ShiftRightSigned(Operand y) const;
  Lanes operator-() const;
  Lanes operator~() const { return With(b_->CreateNot(value_)); }

  Lanes Compare(llvm::CmpInst::Predicate predicate, Operand y) const;
  Lanes operator<(Operand y) const;
  Lanes operator<=(Operand y) const;
  Lanes operator>(Operand y) const;
  Lanes operator>=(Operand y) const;
  Lanes Equals(Operand y) const;
  Lanes Differs(Operand y) const;
  Lanes IsNan() const { return Compare(llvm::CmpInst::FCMP_UNO, 0); }

  // An intrinsic whose operands and result have one type.
  Lanes Call(llvm::Intrinsic::ID intrinsic) const;
  Lanes Call(llvm::Intrinsic::ID intrinsic, Operand y) const;
  Lanes Abs() const;  // The least integer stays as it is.
  // this * y + z, rounded once.
  Lanes Fma(Operand y, Operand z) const;
  // One instruction each, for floats. A NaN in this stays, and so does a zero's sign.
  Lanes AtLeast(Operand low) const;
  Lanes AtMost(Operand high) const;
  // This, which must have its sign bit clear, with the sign of the float `source`.
  Lanes WithSignOf(const Lanes& source) const;
  // `replacement` in the lanes where `condition` holds, and this in the rest.
  Lanes Unless(const Lanes& condition, Operand replacement) const;

 private:
  Lanes Binary(llvm::Instruction::BinaryOps opcode, Operand y) const;

  llvm::IRBuilder<>* b_;
  llvm::Value* value_;
};

}  // namespace hlojit
