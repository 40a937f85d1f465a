// The elementwise ops that take more than a change of name.
#include <algorithm>
#include <cmath>

#include "hlojit/hlo/expression.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"

namespace hlojit::stablehlo {
namespace {

using ElementType::kF32;
using enum Opcode;

CompareType UsualCompareType(ElementType type) {
  if (IsFloat(type) || IsComplex(type)) return CompareType::kFloat;
  return IsSigned(type) ? CompareType::kSigned : CompareType::kUnsigned;
}

int32_t Saturated(int64_t count) { return std::clamp<int64_t>(count, INT32_MIN, INT32_MAX); }

// Narrow types may lack infinity or zero, which then cannot be written to compare with.
Expr AtLeastF32(OpContext& c, Instruction* x) {
  return {c.b, IsNarrowFloat(x->type()) ? c.b.Convert(x, kF32) : x};
}

}  // namespace

Instruction* BitcastConvert(OpContext& c) {
  Instruction* x = c.operand(0);
  const ElementType type = c.DeclaredType().type();
  // HLO casts a complex number only to and from its own parts.
  if (IsComplex(type) && IsComplex(x->type()) && type != x->type()) {
    x = c.b.BitcastConvert(c.b.BitcastConvert(x, ComponentType(x->type())), ComponentType(type));
  }
  return c.b.BitcastConvert(x, type);
}

// Unlike HLO's, it ignores an imaginary part for pred too.
Instruction* Convert(OpContext& c) {
  const ElementType type = c.DeclaredType().type();
  const bool drops_imaginary = IsComplex(c.operand(0)->type()) && !IsComplex(type);
  return c.b.Convert(drops_imaginary ? c.b.Real(c.operand(0)) : c.operand(0), type);
}

Instruction* Compare(OpContext& c) {
  CompareAttrs attrs = {
      c.Choice<Direction>("comparison_direction", {"EQ", "NE", "LT", "LE", "GT", "GE"})};
  if (c.Find("compare_type") != nullptr) {
    attrs.type = c.Choice<CompareType>("compare_type",
                                       {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"});
  }
  if (attrs.type == UsualCompareType(c.operand(0)->type())) attrs.type = CompareType::kDefault;
  return c.b.Op(kCompare, c.operands(), attrs);
}

Instruction* ReducePrecision(OpContext& c) {
  return c.b.ReducePrecision(c.operand(0), Saturated(c.Int("exponent_bits")),
                             Saturated(c.Int("mantissa_bits")));
}

Instruction* Conjugate(OpContext& c) {
  Instruction* z = c.operand(0);
  if (!IsComplex(z->type())) return z;
  Instruction* real = c.b.Real(z);
  return c.b.Complex(real, c.b.Negate(c.b.Imag(z)));
}

Instruction* Square(OpContext& c) {
  Instruction* z = c.operand(0);
  if (!IsComplex(z->type())) return c.b.Multiply(z, z);
  const Expr x(c.b, c.b.Real(z));
  const Expr y(c.b, c.b.Imag(z));
  // Factored, the real part neither cancels nor overflows early. Only x + y still can.
  const Expr real = Select((Op(kAbs, x) == Op(kAbs, y)) & Op(kIsFinite, x), 0, (x - y) * (x + y));
  return c.b.Complex(real.get(), (x * y * 2).get());
}

Instruction* ConstantLike(OpContext& c) {
  const long double value = c.Get<Number>("value", "a number").value;
  return c.b.Splat(c.operand(0)->shape().WithType(c.DeclaredType().type()), value);
}

Instruction* IsInfinityOfSign(OpContext& c, int sign) {
  if (!IsFloat(c.operand(0)->type())) return c.Fail("this op takes floats");
  const Expr x = AtLeastF32(c, c.operand(0));
  return ((sign == 0 ? Op(kAbs, x) : x) == (sign < 0 ? -INFINITY : INFINITY)).get();
}

// Floats of one sign are in the order of their bits, so a step is one more or one less.
Instruction* NextAfter(OpContext& c) {
  const ElementType type = c.operand(0)->type();
  if (!IsFloat(type) || c.operand(0)->shape() != c.operand(1)->shape()) {
    return c.Fail("next_after takes floats of one shape");
  }
  const Expr from = AtLeastF32(c, c.operand(0));
  const Expr to = AtLeastF32(c, c.operand(1));
  const ElementType bits_type = UnsignedType(BitWidth(type));
  const Expr bits = Expr(c.b, c.operand(0)).Bitcast(bits_type);
  const Expr to_bits = Expr(c.b, c.operand(1)).Bitcast(bits_type);
  const long double sign_bit = std::ldexp(1.0L, BitWidth(type) - 1);
  Expr next = Select((from < to) == (from > 0), bits + 1, bits - 1);
  next = Select(from == 0, (to_bits & sign_bit) | 1, next);
  if (FormatOf(type).specials == FloatFormat::Specials::kNegativeZeroNan) {
    next = Select(next == sign_bit, 0, next);
  }
  return Select(from != from, bits, Select((to != to) | (from == to), to_bits, next))
      .Bitcast(type)
      .get();
}

void BroadcastOperands(OpContext& c) {
  int64_t rank = 0;
  for (const Instruction* x : c.operands()) rank = std::max(rank, x->shape().rank());
  const DimVector stated = c.Ints("broadcast_dimensions");
  std::vector<DimVector> mappings;
  DimVector dims(rank, 1);
  for (const Instruction* x : c.operands()) {
    DimVector& mapping = mappings.emplace_back(Sequence(rank));
    mapping.erase(mapping.begin(), mapping.end() - x->shape().rank());
    if (mapping.size() < rank && mapping.size() == stated.size()) mapping = stated;
    for (size_t d = 0; d < mapping.size(); ++d) {
      if (mapping[d] >= 0 && mapping[d] < rank && x->dims()[d] != 1) {
        dims[mapping[d]] = x->dims()[d];
      }
    }
  }
  dims = c.WithDims(c.operand(0)->shape(), dims).dims();
  std::vector<Instruction*> operands;
  for (int i = 0; i < c.operand_count(); ++i) {
    operands.push_back(Stretched(c, c.operand(i), dims, mappings[i]));
  }
  c.set_operands(std::move(operands));
}

}  // namespace hlojit::stablehlo
