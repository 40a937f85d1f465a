#include <algorithm>
#include <vector>

#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;
using ElementType::kBF16, ElementType::kF16, ElementType::kF32, ElementType::kF64,
    ElementType::kPred, ElementType::kS16, ElementType::kS32, ElementType::kS64, ElementType::kS8,
    ElementType::kU16, ElementType::kU32, ElementType::kU64, ElementType::kU8;

bool IsExactOn(Opcode opcode, ElementType type) {
  if (!Has(opcode, kElementwise)) return false;
  if (IsComplex(type)) {
    constexpr Opcode kExact[] = {kAdd, kSubtract, kMultiply, kNegate, kReal, kImag, kSelect};
    return std::ranges::count(kExact, opcode) > 0;
  }
  if (IsFloat(type)) return Has(opcode, kOnFloats) && !Has(opcode, kTranscendental);
  return opcode != kStochasticConvert && Has(opcode, type == kPred ? kOnPred : kOnIntegers);
}

Opcode ChooseOpcode(Random& random, ElementType type) {
  if (random.OneIn(3)) return random.Of({kAdd, kAdd, kMultiply, kSelect});
  std::vector<Opcode> opcodes;
  for (Opcode opcode : kAllOpcodes) {
    if (IsExactOn(opcode, type)) opcodes.push_back(opcode);
  }
  return random.From(opcodes);
}

// Now and then another float type, to make a mixed instruction.
ElementType MixedWith(Random& random, ElementType type) {
  return IsFloat(type) && random.OneIn(24) ? random.Of({kBF16, kF16, kF32, kF64}) : type;
}

Instruction* Partner(Scope& s, Instruction* x) {
  if (s.random().OneIn(12)) return x;
  return s.random().OneIn(4) ? s.Constant(x->shape()) : s.Shaped(x->shape());
}

Instruction* Compare(Scope& s, Instruction* x) {
  using enum Direction;
  const Direction direction = s.random().Of({kEq, kNe, kLt, kLe, kGt, kGe});
  Instruction* y = Partner(s, x);
  if (!IsFloat(x->type()) || !s.random().OneIn(4)) return s.builder().Compare(direction, x, y);
  return s.builder().Op(kCompare, {s.WithoutNans(x), s.WithoutNans(y)},
                        CompareAttrs{direction, CompareType::kTotalOrder});
}

Instruction* Select(Scope& s, Instruction* x) {
  const Shape choices(kPred, s.random().OneIn(6) ? DimSpan() : x->dims());
  Instruction* choice =
      IsComplex(x->type()) || s.random().OneIn(2) ? s.Shaped(choices) : Compare(s, x);
  return s.builder().Select(choice, x, Partner(s, x));
}

Instruction* Clamp(Scope& s, Instruction* x) {
  const auto bound = [&] {
    return s.random().OneIn(3) ? s.Shaped(Shape(x->type())) : Partner(s, x);
  };
  return s.builder().Op(kClamp, {bound(), x, bound()});
}

Instruction* Arithmetic(Scope& s, Opcode opcode, Instruction* x) {
  std::vector<Instruction*> operands = {x};
  if (Arity(opcode) == 2) {
    Instruction* y = Partner(s, x);
    y = s.builder().Convert(y, MixedWith(s.random(), x->type()));
    operands.insert(operands.begin() + s.random().Below(2), y);
  }
  Instruction* result = s.builder().Op(opcode, operands);
  if (!Has(opcode, kExpanded)) {
    result->set_shape(result->shape().WithType(MixedWith(s.random(), result->type())));
  }
  return result;
}

}  // namespace

Instruction* ElementwiseOn(Scope& s, Instruction* x) {
  Random& random = s.random();
  Builder& b = s.builder();
  switch (const Opcode opcode = ChooseOpcode(random, x->type())) {
    case kClamp:
      return Clamp(s, x);
    case kCompare:
      return Compare(s, x);
    case kComplex:
      return IsNarrowFloat(x->type()) ? x : b.Complex(x, Partner(s, x));
    case kConvert:
      return b.Convert(x, s.RealType());
    case kReducePrecision:
      return b.Op(opcode, {x},
                  ReducePrecisionAttrs{random.Of({1, 2, 3, 4, 5, 8, 11, 99}),
                                       random.Of({0, 1, 2, 3, 7, 10, 22, 23, 52, 99})});
    case kSelect:
      return Select(s, x);
    case kStochasticConvert: {
      Instruction* bits = s.Shaped(x->shape().WithType(UnsignedType(BitWidth(x->type()))));
      return b.OpWithShape(opcode, x->shape().WithType(random.Of({kS8, kS16, kS32, kS64})),
                           {x, bits});
    }
    default:
      return Arithmetic(s, opcode, x);
  }
}

Instruction* AddElementwise(Scope& s) { return ElementwiseOn(s, s.Any()); }

Instruction* AddConvert(Scope& s) {
  const ElementType type = s.random().OneIn(2) ? s.Type() : s.random().From(kAllElementTypes);
  return KindOf(type) == TypeKind::kNoData ? nullptr : s.builder().Convert(s.Any(), type);
}

Instruction* AddBitcastConvert(Scope& s) {
  Instruction* x = s.AnyReal();
  const ElementType type = s.random().From(kAllElementTypes);
  if (x->type() == kPred || !(IsInteger(type) || IsFloat(type))) return nullptr;
  const int parts = BitWidth(type) / BitWidth(x->type());
  if (parts > 1) {
    if (x->shape().element_count() % parts != 0) return nullptr;
    x = s.builder().Reshape(x, {x->shape().element_count() / parts, parts});
  }
  return s.builder().BitcastConvert(s.WithoutNans(x), type);
}

Instruction* AddMap(Scope& s) {
  Instruction* x = s.AnyReal();
  Instruction* y = s.Shaped(x->shape().WithType(s.RealType()));
  Scope body = s.Nested("mapped");
  Instruction* first = body.builder().Parameter(Shape(x->type()));
  body.Offer(body.builder().Parameter(Shape(y->type())));
  Instruction* root = ElementwiseOn(body, ElementwiseOn(body, first));
  return s.builder().Op(kMap, {x, y}, {}, {body.builder().Finish(root)});
}

Instruction* AddRandomBits(Scope& s) {
  Random& random = s.random();
  const DimVector dims = s.Dims(random.Between(0, 3));
  if (random.OneIn(4)) {
    const Shape shape(random.Of({kS32, kU8, kF32}), dims);
    return s.builder().OpWithShape(
        kRng, shape, {s.builder().Scalar(shape.type(), 1), s.builder().Scalar(shape.type(), 9)});
  }
  using enum RngAlgorithm;
  const RngAlgorithm algorithm = random.Of({kDefault, kThreefry, kPhilox});
  const Shape state(kU64, {algorithm == kThreefry ? 2 : random.Between(2, 3)});
  const Shape data(random.Of({kU8, kU16, kU32, kU32, kU64, kS32, kF32}), dims);
  return s.builder().OpWithShape(kRngBitGenerator, Shape::Tuple({state, data}), {s.Shaped(state)},
                                 RngBitsAttrs{algorithm});
}

}  // namespace hlojit::fuzz
