#include "hlojit/tools/fuzz/scope.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hlojit::fuzz {

using enum ElementType;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

Scope Scope::Nested(std::string name) const {
  Scope nested(random_, palette_, builder_.NewComputation(std::move(name)));
  nested.depth_ = depth_ + 1;
  return nested;
}

DimVector Scope::Dims(int64_t rank) {
  DimVector dims(rank, 1);
  for (int64_t d : random_.Permutation(rank)) {
    const int64_t room = max_elements() / std::max<int64_t>(Product(dims), 1);
    const int64_t size = Size();
    dims[d] = size <= room ? size : std::min<int64_t>(room, random_.Between(1, 4));
  }
  if (palette_.fills_arrays && rank > 0 && Product(dims) > 0) {
    const int64_t scale = max_elements() / Product(dims);
    dims[random_.Below(rank)] *= scale - random_.Below(scale / 2 + 1);
  }
  return dims;
}

void Scope::Offer(Instruction* value) {
  if (value == nullptr) return;
  for (int64_t i = 0; i < value->shape().elements().size(); ++i) {
    Offer(builder_.Op(Opcode::kGetTupleElement, {value}, TupleIndexAttrs{i}));
  }
  constexpr int64_t kMaxGeneratedRank = 6;
  const Shape& shape = value->shape();
  if (shape.is_array() && shape.rank() <= kMaxGeneratedRank &&
      shape.element_count() <= 2 * max_elements()) {
    values_.push_back(value);
  }
}

std::vector<Instruction*> Scope::Results() {
  std::vector<Instruction*> results;
  for (Instruction* value : values_) {
    if (value->uses().empty() || random_.OneIn(12)) results.push_back(value);
  }
  if (results.empty()) results.push_back(Any());
  return results;
}

Instruction* Scope::Any(int64_t min_rank) {
  constexpr int kTries = 6;
  for (int i = 0; i < kTries && !values_.empty(); ++i) {
    const int64_t count = std::ssize(values_);
    const int64_t back = random_.Below(std::min(count, random_.Of<int64_t>({1, 1, 3, count})));
    Instruction* value = values_[count - 1 - back];
    // Reductions would otherwise soon leave nothing but scalars.
    const int64_t wanted = random_.OneIn(4) ? min_rank : std::max<int64_t>(min_rank, 1);
    if (value->shape().rank() >= wanted) return value;
  }
  const DimVector dims = Dims(std::max(min_rank, random_.Of<int64_t>({0, 1, 1, 2, 2, 2, 3, 3, 4})));
  return Shaped(Shape(Type(), dims));
}

Instruction* Scope::AnyReal(int64_t min_rank) {
  Instruction* x = Any(min_rank);
  return IsComplex(x->type()) ? builder_.Op(random_.Of({Opcode::kReal, Opcode::kImag}), {x}) : x;
}

Instruction* Scope::Shaped(const Shape& shape) {
  std::vector<Instruction*> alike;
  for (Instruction* value : values_) {
    if (value->dims() == shape.dims() && (value->type() == shape.type() || random_.OneIn(2))) {
      alike.push_back(value);
    }
  }
  if (!alike.empty() && !random_.OneIn(4)) {
    return builder_.Convert(random_.From(alike), shape.type());
  }
  if (!values_.empty() && !random_.OneIn(depth_ == 0 ? 2 : 8)) {
    Instruction* resized = Resized(random_.From(values_), shape.dims());
    if (resized != nullptr) return builder_.Convert(resized, shape.type());
  }
  return Fresh(shape);
}

// Null if no simple op gets there.
Instruction* Scope::Resized(Instruction* x, DimSpan dims) {
  DimVector mapping;
  for (int64_t size : x->dims()) {
    const DimVector unused = OtherDims(std::ssize(dims), mapping);
    const auto match = std::ranges::find(unused, size, [&](int64_t d) { return dims[d]; });
    if (match != unused.end()) mapping.push_back(*match);
  }
  if (mapping.size() == x->dims().size()) return builder_.Broadcast(x, dims, mapping);
  const int64_t count = x->shape().element_count();
  if (count == Product(dims)) return builder_.Reshape(x, dims);
  if (count < Product(dims)) return nullptr;
  const int64_t start = random_.Between(0, count - Product(dims));
  Instruction* flat = builder_.Reshape(x, {count});
  return builder_.Reshape(builder_.SliceInDim(flat, 0, start, start + Product(dims)), dims);
}

Instruction* Scope::Fresh(const Shape& shape) {
  if (depth_ == 0 && !random_.OneIn(8)) {
    Instruction* parameter = builder_.Parameter(shape);
    values_.insert(values_.begin(), parameter);
    return parameter;
  }
  if (shape.rank() == 0 || random_.OneIn(2)) return Constant(shape);
  const ElementType type = shape.type() == kPred ? kU8 : shape.type();
  return builder_.Convert(builder_.Iota(shape.WithType(type), random_.Below(shape.rank())),
                          shape.type());
}

Instruction* Scope::Constant(const Shape& shape) {
  constexpr int64_t kMaxListed = 64;
  // Those for which an algebraic rewrite is tempting.
  constexpr double kNumbers[] = {
      0, -0.0, 1,  -1,  2,    3,          4,           0.5,
      7, -8,   31, 255, 1e30, kUnbounded, -kUnbounded, std::numeric_limits<double>::quiet_NaN()};
  if (shape.element_count() > kMaxListed || random_.OneIn(2)) {
    return builder_.Splat(shape, random_.From(kNumbers));
  }
  Literal literal(shape);
  for (int64_t i = 0; i < shape.element_count() * (IsComplex(shape.type()) ? 2 : 1); ++i) {
    literal.SetNumber(i, random_.OneIn(3) ? random_.From(kNumbers) : random_.Between(-20, 20));
  }
  return builder_.Constant(std::move(literal));
}

Instruction* Scope::Indices(DimSpan dims, int64_t limit) {
  const Shape shape(random_.Of({kS32, kS32, kS32, kS64, kU32, kU64, kS8, kU8, kS16}), dims);
  if (random_.OneIn(3)) {
    Literal literal(shape);
    for (int64_t i = 0; i < shape.element_count(); ++i) {
      literal.SetNumber(i, random_.Between(-1, limit + 1));
    }
    return builder_.Constant(std::move(literal));
  }
  Instruction* any = Shaped(shape);
  return random_.OneIn(3) ? any : builder_.Remainder(any, builder_.Splat(shape, limit + 2));
}

Instruction* Scope::SmallIntegers(Instruction* x, double limit) {
  if (!IsFloat(ComponentType(x->type())) || Bound(x) <= limit) return x;
  constexpr int kMask = 7;
  const Shape floats = x->shape().WithType(kF32);
  const Shape integers = x->shape().WithType(kS32);
  // Ordinary inputs lie between -1 and 1.
  Instruction* scaled = builder_.Multiply(builder_.Convert(x, kF32), builder_.Splat(floats, 5));
  Instruction* small =
      builder_.And(builder_.Convert(scaled, kS32), builder_.Splat(integers, kMask));
  SetBound(small, kMask);
  return builder_.Convert(small, x->type());
}

Instruction* Scope::WithoutNans(Instruction* x) {
  if (!IsFloat(x->type())) return x;
  return builder_.Select(builder_.Compare(Direction::kEq, x, x), x, builder_.Splat(x->shape(), 1));
}

double Scope::Bound(const Instruction* x) {
  constexpr double kExactInHalves = 256;  // Both 16-bit floats hold the integers up to here.
  const auto known = bounds_.find(x);
  const double bound = known != bounds_.end() ? known->second : DeriveBound(*x);
  bounds_[x] = bound;
  if (!IsNarrowFloat(x->type())) return bound;
  return BitWidth(x->type()) == 16 && bound <= kExactInHalves ? bound : kUnbounded;
}

double Scope::DeriveBound(const Instruction& x) {
  if (IsInteger(x.type()) || x.type() == kPred) return std::ldexp(1.0, BitWidth(x.type()));
  if (!IsFloat(x.type())) return kUnbounded;
  const auto of = [&](int i) { return Bound(x.operand(i)); };
  switch (x.opcode()) {
    case Opcode::kAbs:
    case Opcode::kConvert:
    case Opcode::kNegate:
      return of(0);
    case Opcode::kAdd:
    case Opcode::kMaximum:
    case Opcode::kMinimum:
    case Opcode::kSubtract:
      return of(0) + of(1);
    case Opcode::kMultiply:
      return std::max(of(0), 1.0) * std::max(of(1), 1.0);
    default:
      break;
  }
  if (!x.has(kMovesData) && !x.is(Opcode::kSelect)) return kUnbounded;
  double bound = 0;
  for (const Instruction* operand : x.operands()) {
    if (IsFloat(operand->type())) bound = std::max(bound, Bound(operand));
  }
  return bound;
}

}  // namespace hlojit::fuzz
