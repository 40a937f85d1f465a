#include <algorithm>
#include <utility>
#include <vector>

#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;
using ElementType::kPred, ElementType::kS32;

// Some values, of which several often have one shape, so that they can trade places.
std::vector<Instruction*> ChooseState(Scope& s) {
  std::vector<Instruction*> state = {s.Any()};
  for (int64_t more = s.random().Between(0, 3); more > 0; --more) {
    state.push_back(s.random().OneIn(2) ? s.Shaped(state.back()->shape()) : s.Any());
  }
  return state;
}

std::vector<Instruction*> Unpack(Builder& b, Instruction* tuple) {
  std::vector<Instruction*> elements;
  for (int64_t i = 0; i < tuple->shape().elements().size(); ++i) {
    elements.push_back(b.GetTupleElement(tuple, i));
  }
  return elements;
}

// A step of a recurrent network: a fixed matrix times `old`, in sums that are exact.
Instruction* FixedMatrixTimes(Scope& s, Instruction* old) {
  const int64_t size = old->shape().element_count();
  if (size * size > 2 * s.max_elements() || IsComplex(old->type())) return old;
  Builder& b = s.builder();
  const Shape square(ElementType::kF32, {size, size});
  Instruction* matrix =
      b.Minimum(b.Abs(b.Subtract(b.Iota(square, 0), b.Add(b.Iota(square, 1), 2))), 9);
  Instruction* vector = s.SmallIntegers(b.Convert(b.Reshape(old, {size}), square.type()), 7);
  Instruction* product = b.Dot(matrix, vector, {.lhs_contracting = {1}, .rhs_contracting = {0}});
  // Whether a sum of zeros is -0.0 depends on its order.
  return b.Convert(b.Reshape(b.Abs(product), old->dims()), old->type());
}

// What takes the place of `old`: itself, an update of it, or any value of its shape.
Instruction* Successor(Scope& s, Instruction* old) {
  switch (s.random().Below(11)) {
    case 0:
      return old;
    case 1:
      return UpdateSliceOf(s, old);
    case 2:
      return s.random().OneIn(2) ? ScatterInto(s, old) : UpdateSliceOf(s, UpdateSliceOf(s, old));
    case 3:
      return s.builder().Convert(ElementwiseOn(s, old), old->type());
    case 4:  // Reads other elements than the one that it writes.
      return s.builder().Add(old, s.builder().Reverse(old, Sequence(old->shape().rank())));
    case 5:
      return GuardedUpdateOf(s, old);
    case 6:
      return PlusSparseTerms(s, old);
    case 7:
      return FixedMatrixTimes(s, old);
    default:
      return s.Shaped(old->shape());
  }
}

// Grows `s` from `state`, and returns values of the same shapes.
std::vector<Instruction*> Step(Scope& s, InstructionSpan state) {
  for (Instruction* value : state) s.Offer(value);
  Grow(s, s.random().Between(0, 4));
  std::vector<Instruction*> next;
  for (Instruction* old : state) s.Offer(next.emplace_back(Successor(s, old)));
  for (size_t i = 1; i < next.size(); ++i) {
    if (next[i - 1]->shape() == next[i]->shape() && s.random().OneIn(3)) {
      std::swap(next[i - 1], next[i]);
    }
  }
  return next;
}

Computation* Branch(const Scope& outer, const Shape& tuple) {
  Scope s = outer.Nested("branch");
  Builder& b = s.builder();
  return b.Finish(b.Tuple(Step(s, Unpack(b, b.Parameter(tuple)))));
}

// The state is (counter, trips, (values)) or (counter, trips, values...).
Computation* LoopBody(const Scope& outer, const Shape& shape) {
  Scope s = outer.Nested("body");
  Builder& b = s.builder();
  std::vector<Instruction*> state = Unpack(b, b.Parameter(shape));
  if (s.random().OneIn(4)) {  // Work that is the same on every trip.
    s.Offer(state[1]);
    s.Offer(s.random().Of({AddWhile, AddConditional, AddSort})(s));
  }
  s.Offer(state[0]);
  state[0] = b.Add(state[0], b.Scalar(kS32, 1));
  if (state[2]->shape().is_tuple()) {
    state[2] = b.Tuple(Step(s, Unpack(b, state[2])));
  } else {
    std::ranges::copy(Step(s, InstructionSpan(state).subspan(2)), state.begin() + 2);
  }
  return b.Finish(b.Tuple(state));
}

}  // namespace

Instruction* AddWhile(Scope& s) {
  Random& random = s.random();
  Builder& b = s.builder();
  std::vector<Instruction*> state = ChooseState(s);
  if (random.OneIn(4)) state[0] = b.Splat(state[0]->shape(), 0);  // As a total starts.
  if (random.OneIn(6)) state = {b.Tuple(state)};
  Instruction* trips = random.OneIn(4) ? b.And(s.Shaped(Shape(kS32)), b.Scalar(kS32, 3))
                                       : b.Scalar(kS32, random.Of({0, 1, 2, 2, 3, 3, 4}));
  state.insert(state.begin(), {b.Scalar(kS32, 0), trips});
  Instruction* init = b.Tuple(state);

  Builder test = b.NewComputation("condition");
  Instruction* tested = test.Parameter(init->shape());
  test.Finish(test.Op(kCompare, {test.GetTupleElement(tested, 0), test.GetTupleElement(tested, 1)},
                      CompareAttrs{Direction::kLt}));
  Instruction* loop = b.While(&test.computation(), LoopBody(s, init->shape()), init);
  for (int64_t i = 2; i < state.size(); ++i) s.Offer(b.GetTupleElement(loop, i));
  return random.OneIn(4) ? b.GetTupleElement(loop, 0) : nullptr;
}

Instruction* AddConditional(Scope& s) {
  Builder& b = s.builder();
  Instruction* state = b.Tuple(ChooseState(s));
  const bool on_pred = s.random().OneIn(2);
  const int64_t count = on_pred ? 2 : s.random().Between(1, 3);
  std::vector<Instruction*> operands = {on_pred ? s.Shaped(Shape(kPred))
                                                : b.Convert(s.Indices({}, count - 1), kS32)};
  std::vector<Computation*> branches;
  for (int64_t i = 0; i < count; ++i) {
    std::vector<Instruction*> passed(state->operands().begin(), state->operands().end());
    if (s.random().OneIn(3)) passed[0] = s.Shaped(passed[0]->shape());
    operands.push_back(b.Tuple(passed));
    branches.push_back(i > 0 && s.random().OneIn(6) ? branches[0] : Branch(s, state->shape()));
  }
  return b.Op(kConditional, operands, {}, branches);
}

Instruction* AddCall(Scope& s) {
  Builder& b = s.builder();
  Instruction* value = b.Tuple(ChooseState(s));
  Computation* callee = Branch(s, value->shape());
  if (s.random().OneIn(3)) value = b.Call(callee, {value});
  if (!s.random().OneIn(4)) return b.Op(s.random().Of({kCall, kFusion}), {value}, {}, {callee});
  const Shape started = Shape::Tuple({Shape::Tuple({value->shape()}), value->shape(), Shape(kS32)});
  Instruction* start = b.OpWithShape(kAsyncStart, started, {value}, {}, {callee});
  return b.Op(kAsyncDone, {b.Op(kAsyncUpdate, {start})});
}

Instruction* AddScan(Scope& s) {
  constexpr int64_t kMaxSteps = 9;
  Instruction* x = s.Any(1);
  if (x->shape().dim(0) > kMaxSteps) return nullptr;
  const Shape row = x->shape().WithDims(DimSpan(x->dims()).subspan(1));
  Scope body = s.Nested("step");
  Builder& b = body.builder();
  b.Finish(b.Tuple(Step(body, {b.Parameter(row), b.Parameter(row)})));
  return s.builder().Op(kScan, {x, s.Shaped(row)}, ScanAttrs{{0}, 1, s.random().OneIn(2)},
                        {&b.computation()});
}

Instruction* AddIdentity(Scope& s) {
  Builder& b = s.builder();
  Instruction* x = s.Any();
  switch (s.random().Below(6)) {
    case 0:
      return b.Op(kCopyDone, {b.Op(kCopyStart, {x})});
    case 1:
      return b.Op(kAddDependency, {x, b.Op(kAfterAll, {})});
    case 2:
      return b.Op(s.random().Of({kCopy, kDomain}), {x});
    case 3:
      return b.Op(kOptBarrier, {b.Tuple({x, s.Any()})});
    default:
      return b.Op(kOptBarrier, {x});
  }
}

}  // namespace hlojit::fuzz
