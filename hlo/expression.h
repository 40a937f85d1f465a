// Elementwise formulas in C++ syntax.
#pragma once

#include "hlojit/hlo/builder.h"

namespace hlojit {
// Its functions have short names, and are found through their operands.
namespace formulas {

// An instruction, or a number that takes the shape of the operand beside it. Each operator adds an
// instruction; `>>` is the logical shift.
class Expr {
 public:
  Expr(Builder& builder, Instruction* instruction)
      : builder_(&builder), instruction_(instruction) {}
  Expr(long double number) : number_(number) {}  // NOLINT(google-explicit-constructor)

  // The rest is for instructions only.
  Instruction* get() const { return instruction_; }
  Instruction* operator->() const { return instruction_; }
  Builder& builder() const { return *builder_; }

  // `other`, as an instruction of this shape if it is a number.
  Expr Like(Expr other) const;
  Expr Convert(ElementType type) const;
  Expr Bitcast(ElementType type) const;
  Expr Broadcast(DimSpan dims, DimSpan mapping = {}) const;
  Expr Reshape(DimSpan dims) const;

 private:
  Builder* builder_ = nullptr;
  Instruction* instruction_ = nullptr;
  long double number_ = 0;
};

Expr Op(Opcode opcode, Expr x);
Expr Op(Opcode opcode, Expr x, Expr y, Attrs attrs = {});
Expr Select(Expr condition, Expr on_true, Expr on_false);

inline Expr operator-(Expr x) { return Op(Opcode::kNegate, x); }
inline Expr operator!(Expr x) { return Op(Opcode::kNot, x); }
inline Expr operator+(Expr x, Expr y) { return Op(Opcode::kAdd, x, y); }
inline Expr operator-(Expr x, Expr y) { return Op(Opcode::kSubtract, x, y); }
inline Expr operator*(Expr x, Expr y) { return Op(Opcode::kMultiply, x, y); }
inline Expr operator/(Expr x, Expr y) { return Op(Opcode::kDivide, x, y); }
inline Expr operator%(Expr x, Expr y) { return Op(Opcode::kRemainder, x, y); }
inline Expr operator&(Expr x, Expr y) { return Op(Opcode::kAnd, x, y); }
inline Expr operator|(Expr x, Expr y) { return Op(Opcode::kOr, x, y); }
inline Expr operator^(Expr x, Expr y) { return Op(Opcode::kXor, x, y); }
inline Expr operator<<(Expr x, Expr y) { return Op(Opcode::kShiftLeft, x, y); }
inline Expr operator>>(Expr x, Expr y) { return Op(Opcode::kShiftRightLogical, x, y); }

Expr Compare(Direction direction, Expr x, Expr y);
inline Expr operator==(Expr x, Expr y) { return Compare(Direction::kEq, x, y); }
inline Expr operator!=(Expr x, Expr y) { return Compare(Direction::kNe, x, y); }
inline Expr operator<(Expr x, Expr y) { return Compare(Direction::kLt, x, y); }
inline Expr operator<=(Expr x, Expr y) { return Compare(Direction::kLe, x, y); }
inline Expr operator>(Expr x, Expr y) { return Compare(Direction::kGt, x, y); }
inline Expr operator>=(Expr x, Expr y) { return Compare(Direction::kGe, x, y); }

}  // namespace formulas

using formulas::Expr;

}  // namespace hlojit
