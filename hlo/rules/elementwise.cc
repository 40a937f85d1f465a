// Shape rules of the elementwise ops and of those that reinterpret bits.

#include <vector>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

using enum ElementType;

absl::Status CheckOperandType(const Instruction& op, int i) {
  const ElementType type = op.operand(i)->type();
  const struct {
    Trait trait;
    const char* name;
    bool holds;
  } kinds[] = {{kOnPred, "pred", type == kPred},
               {kOnIntegers, "integer", IsInteger(type)},
               {kOnFloats, "float", IsFloat(type)},
               {kOnComplex, "complex", IsComplex(type)}};
  for (const auto& kind : kinds) {
    if (kind.holds && op.has(kind.trait)) return absl::OkStatus();
  }
  std::vector<absl::string_view> taken;
  for (const auto& kind : kinds) {
    if (op.has(kind.trait)) taken.push_back(kind.name);
  }
  return InvalidArgument(Name(op.opcode()), " takes ", absl::StrJoin(taken, " or "),
                         " operands, but ", Describe(op, i));
}

// The shape that the operands from `first` on have in common.
absl::StatusOr<const Shape*> CommonShape(const Instruction& op, int first = 0) {
  HLOJIT_RETURN_IF_ERROR(CheckOperandType(op, first));
  const Shape* widest = &op.operand(first)->shape();
  for (int i = first + 1; i < op.operand_count(); ++i) {
    HLOJIT_RETURN_IF_ERROR(CheckAlike(op, first, i));
    const Shape& shape = op.operand(i)->shape();
    if (Wider(widest->type(), shape.type()) != widest->type()) widest = &shape;
  }
  return widest;
}

bool Fits(CompareType order, ElementType type) {
  switch (order) {
    case CompareType::kDefault:
      return true;
    case CompareType::kFloat:
      return IsFloat(type) || IsComplex(type);
    case CompareType::kTotalOrder:
      return IsFloat(type);
    case CompareType::kSigned:
      return IsSigned(type);
    case CompareType::kUnsigned:
      return IsUnsigned(type) || type == kPred;
  }
  return false;
}

absl::Status CheckReinterpretable(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckDeclaredArray(op));
  const ElementType from = op.operand(0)->type();
  const ElementType to = op.type();
  const bool has_complex = IsComplex(from) || IsComplex(to);
  if (!has_complex || ComponentType(from) == ComponentType(to)) {
    return absl::OkStatus();
  }
  return InvalidArgument(Name(op.opcode()), " cannot read ", Name(from), " as ", Name(to),
                         "\nnote: convert changes the type of any value");
}

}  // namespace

Inferred InferSame(const Instruction& op) { return CommonShape(op); }

Inferred InferComponent(const Instruction& op) {
  HLOJIT_ASSIGN_OR_RETURN(const Shape* shape, CommonShape(op));
  return shape->WithType(ComponentType(shape->type()));
}

Inferred InferPredicate(const Instruction& op) {
  HLOJIT_ASSIGN_OR_RETURN(const Shape* shape, CommonShape(op));
  return shape->WithType(kPred);
}

Inferred InferComplex(const Instruction& op) {
  HLOJIT_ASSIGN_OR_RETURN(const Shape* shape, CommonShape(op));
  if (IsNarrowFloat(shape->type()) || op.operand(0)->type() != op.operand(1)->type()) {
    return InvalidArgument("complex takes two f32 or two f64 operands, but ", Describe(op, 0),
                           " and ", Describe(op, 1));
  }
  return shape->WithType(shape->type() == kF32 ? kC64 : kC128);
}

Inferred InferCompare(const Instruction& op) {
  if (!Fits(op.attrs<CompareAttrs>().type, op.operand(0)->type())) {
    return InvalidArgument("the `type` of compare does not fit its operands: ", Describe(op, 0),
                           "\nnote: left out, it follows from the operands");
  }
  return InferPredicate(op);
}

Inferred InferReducePrecision(const Instruction& op) {
  const auto& attrs = op.attrs<ReducePrecisionAttrs>();
  if (attrs.exponent_bits < 1) {
    return InvalidArgument("exponent_bits must be at least 1, but is ", attrs.exponent_bits);
  }
  if (attrs.mantissa_bits < 0) {
    return InvalidArgument("mantissa_bits must be at least 0, but is ", attrs.mantissa_bits);
  }
  return InferSame(op);
}

Inferred InferConvert(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckDeclaredArray(op));
  return op.operand(0)->shape().WithType(op.type());
}

Inferred InferStochasticConvert(const Instruction& op) {
  const ElementType type = op.operand(0)->type();
  if (!IsFloat(type) || op.operand(1)->type() != UnsignedType(BitWidth(type))) {
    return InvalidArgument("stochastic-convert takes floats and unsigned integers of the same ",
                           "width, but ", Describe(op, 0), " and ", Describe(op, 1));
  }
  if (!IsSigned(op.type())) {
    return InvalidArgument("stochastic-convert gives signed integers, but is declared as ",
                           op.shape().ToString());
  }
  HLOJIT_RETURN_IF_ERROR(CheckSameDims(op, 2));
  return InferConvert(op);
}

Inferred InferSelect(const Instruction& op) {
  const Shape& predicate = op.operand(0)->shape();
  if (predicate.type() != kPred) {
    return InvalidArgument("select chooses by pred, but ", Describe(op, 0),
                           "\nnote: compare gives pred");
  }
  if (!predicate.is_scalar()) HLOJIT_RETURN_IF_ERROR(CheckSameDims(op, 2));
  return CommonShape(op, 1);
}

Inferred InferClamp(const Instruction& op) {
  const Shape& shape = op.operand(1)->shape();
  ElementType type = shape.type();
  for (int i : {0, 2}) {
    const Shape& bound = op.operand(i)->shape();
    HLOJIT_RETURN_IF_ERROR(bound.is_scalar() ? CheckScalar(op, i, shape.type(), "a scalar bound")
                                             : CheckAlike(op, 1, i));
    type = Wider(type, bound.type());
  }
  return shape.WithType(type);
}

Inferred InferBitcastConvert(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckReinterpretable(op));
  const Shape& operand = op.operand(0)->shape();
  const int from = StoredBitWidth(operand.type());
  const int to = StoredBitWidth(op.type());
  if (from == to) return operand.WithType(op.type());
  DimVector dims = operand.dims();
  if (from > to) {
    dims.push_back(from / to);
  } else if (!dims.empty() && dims.back() == to / from) {
    dims.pop_back();
  } else {
    return InvalidArgument("bitcast-convert to ", Name(op.type()), " needs a last dimension of ",
                           to / from, ", but ", Describe(op, 0));
  }
  return Shape(op.type(), dims);
}

Inferred InferBitcast(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckReinterpretable(op));
  const auto bits = [](const Shape& shape) {
    return static_cast<uint64_t>(shape.element_count()) * StoredBitWidth(shape.type());
  };
  if (op.shape().is_tiled() || op.operand(0)->shape().is_tiled()) {
    return Unimplemented("this bitcast depends on the order of the elements in a tiled or sparse ",
                         "layout, which is not supported\n",
                         "note: use the module from before the other back end's optimizations");
  }
  if (bits(op.shape()) != bits(op.operand(0)->shape())) {
    return InvalidArgument("bitcast keeps the size, but ", Describe(op, 0), " and the result is ",
                           op.shape().ToString());
  }
  return &op.shape();
}

}  // namespace hlojit::rules
