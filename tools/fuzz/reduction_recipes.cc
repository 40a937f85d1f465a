// A reduction may group its elements in any way, so every reducer here is associative.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;
using ElementType::kF32, ElementType::kF64, ElementType::kPred, ElementType::kS32;

// The operands and the computation of a reduce or a reduce-window.
struct Reduction {
  Instruction* input;
  Instruction* init;
  Computation* reducer;
  double bound;  // On the results, if the input has one.
};

Opcode ChooseReducer(Random& random, ElementType type) {
  if (IsComplex(type)) return kAdd;
  if (IsFloat(type)) return random.Of({kAdd, kAdd, kAdd, kMaximum, kMinimum});
  return random.Of({kAdd, kAdd, kAdd, kMultiply, kMaximum, kMinimum, kAnd, kOr, kXor});
}

// x + y + 1, which is associative and commutative but matches no pattern.
Computation* CountingSum(const Builder& outer, ElementType type) {
  Builder b = outer.NewComputation("counting_sum");
  Instruction* sum = b.Op(kAdd, {b.Parameter(Shape(type)), b.Parameter(Shape(type))});
  return b.Finish(b.Add(sum, b.Scalar(type, 1)));
}

Reduction ChooseReduction(Scope& s, Instruction* x, int64_t terms) {
  Builder& b = s.builder();
  const ElementType type = x->type();
  if (IsInteger(type) && s.random().OneIn(8)) {
    return {x, s.Shaped(Shape(type)), CountingSum(b, type), HUGE_VAL};
  }
  const Opcode opcode = ChooseReducer(s.random(), type);
  if (opcode != kAdd || !IsFloat(ComponentType(type))) {
    return {x, s.Shaped(Shape(type)), b.Reducer(opcode, type), HUGE_VAL};
  }
  const double count = static_cast<double>(terms) + 1;
  Instruction* input = s.SmallIntegers(x, kExactSum / count);
  return {input, b.Scalar(type, s.random().Of({0, 0, 0, 1})), b.Reducer(kAdd, type),
          (s.Bound(input) + 1) * count};
}

Instruction* ReduceOver(Scope& s, Instruction* x, DimSpan dims) {
  const Reduction r = ChooseReduction(s, x, Product(Pick(x->dims(), dims)));
  Instruction* result = s.builder().Reduce(r.input, r.init, dims, r.reducer);
  s.SetBound(result, r.bound);
  return result;
}

DimVector ChooseReducedDims(Random& random, int64_t rank) {
  if (random.OneIn(3)) return {rank - 1};
  return random.Distinct(random.OneIn(20) ? 0 : random.Between(1, rank), rank);
}

// How an argmax decides between equal values.
enum class Ties : uint8_t { kLowerIndex, kLowerIndexAndFirstNan, kEarlier, kLater };

// Of two pairs of a value and an index, the one with the better value.
Computation* BetterPair(const Builder& outer, ElementType type, Direction better, Ties ties) {
  Builder b = outer.NewComputation("better_pair");
  Instruction* x = b.Parameter(Shape(type));
  Instruction* i = b.Parameter(Shape(kS32));
  Instruction* y = b.Parameter(Shape(type));
  Instruction* j = b.Parameter(Shape(kS32));
  Instruction* first =
      ties == Ties::kEarlier ? b.Not(b.Compare(better, y, x)) : b.Compare(better, x, y);
  Instruction* lower = b.And(b.Compare(Direction::kEq, x, y), b.Compare(Direction::kLt, i, j));
  if (ties == Ties::kLowerIndexAndFirstNan) {  // As JAX writes it.
    first = b.Or(first, b.Compare(Direction::kNe, x, x));
    return b.Finish(b.Tuple({b.Select(first, x, y), b.Select(b.Or(first, lower), i, j)}));
  }
  if (ties == Ties::kLowerIndex) first = b.Or(first, lower);
  return b.Finish(b.Tuple({b.Select(first, x, y), b.Select(first, i, j)}));
}

// The first of two values that is not zero, or the last.
Computation* EitherNonZero(const Builder& outer, ElementType type, bool last) {
  Builder b = outer.NewComputation("either_non_zero");
  Instruction* x = b.Parameter(Shape(type));
  Instruction* y = b.Parameter(Shape(type));
  if (last) std::swap(x, y);
  return b.Finish(b.Select(b.Compare(Direction::kNe, x, b.Scalar(type, 0)), x, y));
}

// Two maps t => m * t + c, applied in turn. Any change of order shows in the result.
Computation* ComposeMaps(const Builder& outer) {
  Builder b = outer.NewComputation("compose");
  std::vector<Instruction*> p(4);
  for (Instruction*& parameter : p) parameter = b.Parameter(Shape(kS32));
  return b.Finish(b.Tuple({b.Multiply(p[0], p[2]), b.Add(b.Multiply(p[1], p[2]), p[3])}));
}

Window ChooseWindow(Random& random, DimSpan dims) {
  Window window(dims.size());
  if (random.OneIn(4)) {  // A running total, as JAX writes it.
    const int64_t d = random.Below(std::ssize(dims));
    window[d].size = std::max<int64_t>(dims[d], 1);
    (random.OneIn(3) ? window[d].pad_high : window[d].pad_low) = window[d].size - 1;
    return window;
  }
  const bool runs = random.OneIn(4);
  for (size_t d = 0; d < dims.size(); ++d) {
    if (runs ? random.OneIn(4) : !random.OneIn(3)) window[d] = RandomWindowDim(random, dims[d]);
  }
  if (runs) {  // One that reaches the same end from every position, in any other way.
    const int64_t d = random.Below(std::ssize(dims));
    WindowDim& w =
        window[d] = {.size = dims[d] + random.Between(3, 8), .stride = random.Of({1, 2})};
    w.pad_low = w.size + random.Between(-2, 2);
    w.pad_high = std::min(w.size - dims[d], random.Between(-2, 3));
    if (random.OneIn(2)) std::swap(w.pad_low, w.pad_high);
  }
  return window;
}

int64_t TapCount(const Window& window) {
  int64_t taps = 1;
  for (const WindowDim& w : window) taps *= w.size;
  return taps;
}

}  // namespace

WindowDim RandomWindowDim(Random& random, int64_t size) {
  WindowDim w;
  w.size = random.Between(1, std::clamp<int64_t>(size, 1, 4));
  w.stride = random.Of({1, 1, 1, 2, 3});
  if (random.OneIn(2)) {
    w.pad_low = random.Between(size > 1 ? -1 : 0, 3);
    w.pad_high = random.Between(size > 1 ? -1 : 0, 3);
  }
  if (random.OneIn(6)) w.base_dilation = random.Between(2, 3);
  if (random.OneIn(6)) w.window_dilation = random.Between(2, 3);
  return w;
}

Instruction* AddReduce(Scope& s) {
  Instruction* x = s.Any(1);
  return ReduceOver(s, x, ChooseReducedDims(s.random(), x->shape().rank()));
}

// As softmax and layer norm do: reduce, spread the result back, combine, and again.
Instruction* AddRowPattern(Scope& s) {
  Builder& b = s.builder();
  Instruction* x = s.AnyReal(2);
  const DimVector reduced = ChooseReducedDims(s.random(), x->shape().rank());
  const DimVector kept = OtherDims(x->shape().rank(), reduced);
  for (int64_t rounds = s.random().Between(1, 3); rounds > 0; --rounds) {
    Instruction* row = ReduceOver(s, x, reduced);
    if (s.random().OneIn(4)) s.Offer(row);
    if (s.random().OneIn(3)) row = b.Convert(ElementwiseOn(s, row), x->type());
    const Opcode opcode =
        x->type() == kPred ? kXor : s.random().Of({kSubtract, kSubtract, kDivide, kMultiply});
    x = b.Op(opcode, {x, b.Broadcast(row, x->dims(), kept)});
  }
  return x;
}

Instruction* AddArgMax(Scope& s) {
  using enum Ties;
  Random& random = s.random();
  Builder& b = s.builder();
  const Ties ties = random.Of({kLowerIndex, kLowerIndexAndFirstNan, kEarlier, kLater});
  Instruction* x = s.AnyReal(1);
  if (random.OneIn(2)) x = s.SmallIntegers(x, 0);
  // The root of a negative number is NaN, which the inputs have too seldom.
  x = ties == kLowerIndexAndFirstNan ? b.Sqrt(b.Convert(x, kF32)) : s.WithoutNans(x);
  const int64_t along = random.Below(x->shape().rank());
  const std::vector<Instruction*> operands = {x, b.Iota(x->shape().WithType(kS32), along),
                                              b.Scalar(x->type(), 1), b.Scalar(kS32, -1)};
  Computation* reducer =
      BetterPair(b, x->type(), random.Of({Direction::kGt, Direction::kLt}), ties);
  if (!random.OneIn(4)) return b.Op(kReduce, operands, DimsAttrs{{along}}, {reducer});
  Window window(x->shape().rank());
  window[along] = RandomWindowDim(random, x->shape().dim(along));
  return b.Op(kReduceWindow, operands, WindowAttrs{window}, {reducer});
}

// Its reducer does not commute.
Instruction* AddOrderedReduce(Scope& s) {
  Random& random = s.random();
  Builder& b = s.builder();
  Instruction* x = s.AnyReal(1);
  std::vector<Instruction*> operands = {x, b.Scalar(x->type(), 0)};
  Computation* reducer = EitherNonZero(b, x->type(), random.OneIn(2));
  if (random.OneIn(2)) {
    Instruction* offsets = b.Convert(s.SmallIntegers(x, 0), kS32);
    Instruction* odd = b.Or(b.Add(offsets, offsets), b.Splat(offsets->shape(), 3));
    operands = {odd, b.Add(offsets, b.Iota(offsets->shape(), 0)), b.Scalar(kS32, 1),
                b.Scalar(kS32, 0)};
    reducer = ComposeMaps(b);
  }
  if (!random.OneIn(3)) {
    return b.Op(kReduce, operands, DimsAttrs{ChooseReducedDims(random, x->shape().rank())},
                {reducer});
  }
  const Window window = ChooseWindow(random, x->dims());
  if (!IsAffordable(s, 4.0 * TapCount(window) * x->shape().element_count())) return nullptr;
  return b.Op(kReduceWindow, operands, WindowAttrs{window}, {reducer});
}

// Reduces only as much of a dimension as a run-time size says.
Instruction* AddDynamicReduce(Scope& s) {
  Builder& b = s.builder();
  Instruction* x = b.Convert(s.AnyReal(1), kS32);
  const DimsAttrs along{{s.random().Below(x->shape().rank())}};
  Instruction* size =
      b.Clamp(b.Scalar(kS32, 0), s.Shaped(Shape(kS32)), b.Scalar(kS32, x->dims()[along.dims[0]]));
  Instruction* part = b.Op(kSetDimensionSize, {x, size}, along);
  s.Offer(b.Op(kGetDimensionSize, {part}, along));
  return b.Reduce(b.Multiply(part, part), b.Scalar(kS32, 0), along.dims, b.Reducer(kAdd, kS32));
}

Instruction* AddReduceWindow(Scope& s) {
  Instruction* x = s.Any(1);
  const Window window = ChooseWindow(s.random(), x->dims());
  if (!IsAffordable(s, 1.0 * TapCount(window) * x->shape().element_count())) return nullptr;
  const Reduction r = ChooseReduction(s, x, TapCount(window));
  Instruction* result =
      s.builder().Op(kReduceWindow, {r.input, r.init}, WindowAttrs{window}, {r.reducer});
  s.SetBound(result, r.bound);
  return result;
}

Instruction* AddSelectAndScatter(Scope& s) {
  Builder& b = s.builder();
  Instruction* x = s.WithoutNans(b.Convert(s.AnyReal(1), s.random().Of({kF32, kS32, kF64})));
  WindowAttrs attrs{ChooseWindow(s.random(), x->dims())};
  for (WindowDim& w : attrs.window) w.base_dilation = w.window_dilation = 1;
  const int64_t taps = TapCount(attrs.window);
  if (!IsAffordable(s, 4.0 * taps * x->shape().element_count())) return nullptr;
  Instruction* zero = b.Scalar(x->type(), 0);
  Computation* add = b.Reducer(kAdd, x->type());
  const Shape windows = b.Op(kReduceWindow, {x, zero}, attrs, {add})->shape();
  Instruction* source = s.SmallIntegers(s.Shaped(windows), kExactSum / taps);
  return b.Op(kSelectAndScatter, {x, source, zero}, attrs,
              {Comparator(b, {x}, {s.random().Of({Direction::kGe, Direction::kLe})}), add});
}

}  // namespace hlojit::fuzz
