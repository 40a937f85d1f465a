// `rng` gives new numbers each time that it runs, so it is a side effect. This pass makes it a pure
// function of a state, which it also returns, moved on:
//
//   a = rng()    b = rng()     =>     (a, s1) = draw(s0)    (b, s2) = draw(s1)
//
// s0 comes from the run's seed. A loop or a branch that draws gets the state as one more operand
// and result.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

// Philox's key, which is the seed, and its counter.
Shape StateShape() { return Shape(ElementType::kU64, {2}); }

// A user's pass may add an `rng` after this pass has run, which then runs again. The new draws must
// not repeat the old, so each run is a stream of its own, whose counter starts 2^56 blocks further
// on. The call that fetches a stream's seed has its number.
constexpr int kStreamBits = 56;

int64_t NextStream(const Computation& entry) {
  int64_t next = 0;
  for (const Instruction* op : entry.PostOrder()) {
    if (!op->is(kCustomCall) || op->attrs<CustomCallAttrs>().target != kSeedTarget) continue;
    const int64_t* stream = op->call_options().Find<int64_t>("stream");
    if (stream != nullptr) next = std::max(next, *stream % 256 + 1);
  }
  return next;
}

// Draws from a state, and moves it on.
class Stream {
 public:
  Stream(Builder& b, Instruction*& state) : b_(b), state_(state) {}

  Instruction* Draw(const Instruction& rng) {
    const Expr first = Expr(b_, rng.operand(0)).Broadcast(rng.dims());
    const Expr second = Expr(b_, rng.operand(1)).Broadcast(rng.dims());
    if (!IsFloat(rng.type())) {
      // The bias is at most the range over 2^64.
      const Expr low = first.Convert(ElementType::kU64);
      const Expr offset = Op(kMulhi, Bits(low->shape()), second.Convert(ElementType::kU64) - low);
      return (low + offset).Convert(rng.type()).get();
    }
    return rng.attrs<RngAttrs>().distribution == Distribution::kNormal
               ? Normal(first, second, rng.type()).get()
               : Uniform(first, second, rng.type()).get();
  }

  // The counter as a 128-bit number whose upper half is the seed.
  Instruction* Skip(int64_t delta) {
    Instruction* before = b_.Reverse(state_, {0});
    Literal step(StateShape());
    step.SetBits(1, delta);
    state_ = b_.Add(state_, b_.Constant(step));
    return before;
  }

 private:
  Expr Bits(const Shape& shape) {
    Instruction* drawn = b_.OpWithShape(kRngBitGenerator, Shape::Tuple({StateShape(), shape}),
                                        {state_}, RngBitsAttrs{RngAlgorithm::kPhilox});
    state_ = b_.GetTupleElement(drawn, 0);
    return {b_, b_.GetTupleElement(drawn, 1)};
  }

  // In [0, 1), as f32 or f64, evenly spaced with `digits` bits.
  Expr Fraction(const Shape& shape, int digits) {
    const int width = BitWidth(shape.type());
    const Expr bits = Bits(shape.WithType(UnsignedType(width))) >> (width - digits);
    return bits.Convert(shape.type()) * std::ldexp(1.0, -digits);
  }

  Expr Uniform(Expr low, Expr high, ElementType type) {
    const ElementType work = type == ElementType::kF64 ? ElementType::kF64 : ElementType::kF32;
    const Expr fraction = Fraction(low->shape().WithType(work), FormatOf(type).mantissa_bits + 1);
    // Half the range cannot overflow.
    const Expr half = (high.Convert(work) * 0.5 - low.Convert(work) * 0.5) * fraction;
    const Expr value = (low.Convert(work) + half + half).Convert(type);
    // Rounding may reach the upper bound, which is excluded.
    return Select(value < high.Convert(type), value, low.Convert(type));
  }

  // By Box and Muller's transform.
  Expr Normal(Expr mean, Expr deviation, ElementType type) {
    const ElementType work = type == ElementType::kF64 ? ElementType::kF64 : ElementType::kF32;
    const Shape shape = mean->shape().WithType(work);
    const int digits = FormatOf(work).mantissa_bits + 1;
    const Expr radius = Op(kSqrt, -2 * Op(kLog, 1 - Fraction(shape, digits)));
    const Expr angle = 2 * std::numbers::pi * Fraction(shape, digits);
    return (mean.Convert(work) + deviation.Convert(work) * radius * Op(kCos, angle)).Convert(type);
  }

  Builder& b_;
  Instruction*& state_;
};

class Threader {
 public:
  explicit Threader(const Module& module) {
    for (const Computation* computation : CalleesFirst({module.entry()})) {
      for (int id = 0; id < computation->id_limit(); ++id) {
        if (Draws(*computation->instruction(id))) drawing_.insert(computation);
      }
    }
  }

  bool Draws(const Computation* computation) const { return drawing_.contains(computation); }

  // Rewrites the draws of `computation` one after the other. Returns the last state.
  absl::StatusOr<Instruction*> Thread(Computation& computation, Instruction* state) {
    for (Instruction* op : computation.PostOrder()) {
      if (!Draws(*op)) continue;
      Builder b(*op);
      const int first_new = computation.id_limit();
      HLOJIT_ASSIGN_OR_RETURN(Instruction * result, Rewrite(*op, b, state));
      op->ReplaceUsesWith(result);
      op->Discard(first_new);
    }
    return state;
  }

 private:
  bool Draws(const Instruction& op) const {
    for (const Computation* callee : op.callees()) {
      if (Draws(callee)) return true;
    }
    return op.is(kRng) || op.is(kRngGetAndUpdateState);
  }

  absl::StatusOr<Instruction*> Rewrite(const Instruction& op, Builder& b, Instruction*& state) {
    if (op.is(kRng)) return Stream(b, state).Draw(op);
    if (op.is(kRngGetAndUpdateState)) return Stream(b, state).Skip(op.attrs<RngStateAttrs>().delta);
    if (!op.is(kWhile) && !op.is(kConditional)) {
      return op.Locate(absl::FailedPreconditionError(
          absl::StrCat("this ", Name(op.opcode()), " draws random numbers, so it must be inlined ",
                       "or expanded first")));
    }
    std::vector<Computation*> callees;
    for (const Computation* callee : op.callees()) {
      HLOJIT_ASSIGN_OR_RETURN(callees.emplace_back(), Stateful(b, *callee));
    }
    Instruction* results = op.is(kWhile) ? Loop(b, *callees[0], *callees[1], op.operand(0), state)
                                         : Branch(b, callees, op.operands(), state);
    state = b.GetTupleElement(results, 1);
    return b.GetTupleElement(results, 0);
  }

  // A copy from (argument, state) to (result, state).
  absl::StatusOr<Computation*> Stateful(const Builder& outer, const Computation& original) {
    if (const auto found = stateful_.find(&original); found != stateful_.end()) {
      return found->second;
    }
    Builder b = outer.NewComputation(original.name());
    const Values in =
        Elements(b, b.Parameter(Shape::Tuple({original.parameter(0)->shape(), StateShape()})));
    Computation* copy = b.Finish(Apply(b, original, {in[0]}));
    HLOJIT_ASSIGN_OR_RETURN(Instruction * state, Thread(*copy, in[1]));
    return stateful_[&original] = b.Finish(b.Tuple({copy->root(), state}));
  }

  static Instruction* Branch(Builder& b, ComputationSpan branches, InstructionSpan operands,
                             Instruction* state) {
    Values paired = {operands[0]};
    for (Instruction* argument : operands.subspan(1)) paired.push_back(b.Tuple({argument, state}));
    return b.Op(kConditional, paired, {}, branches);
  }

  // A loop's condition cannot hand a state on, so it runs before the loop and at the end of the
  // body, and the loop carries (value, state, verdict).
  static Instruction* Loop(Builder& b, const Computation& body, const Computation& condition,
                           Instruction* value, Instruction* state) {
    const auto with_verdict = [&](Builder& in, Instruction* pair) {
      const Values tested = Elements(in, Apply(in, condition, {pair}));
      return in.Tuple({in.GetTupleElement(pair, 0), tested[1], tested[0]});
    };
    Instruction* initial = with_verdict(b, b.Tuple({value, state}));
    Builder test = b.NewComputation(condition.name());
    test.Finish(test.GetTupleElement(test.Parameter(initial->shape()), 2));
    Builder step = b.NewComputation(body.name());
    const Values carried = Elements(step, step.Parameter(initial->shape()));
    step.Finish(with_verdict(step, Apply(step, body, {step.Tuple({carried[0], carried[1]})})));
    return b.While(&test.computation(), &step.computation(), initial);
  }

  absl::flat_hash_set<const Computation*> drawing_;
  absl::flat_hash_map<const Computation*, Computation*> stateful_;
};

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::ThreadRandomState(Module& module) {
  lowering::Threader threader(module);
  if (!threader.Draws(module.entry())) return false;
  Builder b(*module.entry());
  const int64_t stream = lowering::NextStream(*module.entry());
  Instruction* seed = b.OpWithShape(
      Opcode::kCustomCall, Shape(ElementType::kU64), {},
      CustomCallAttrs{std::string(kSeedTarget), absl::StrCat("{stream = ", stream, "}")});
  Instruction* counter = b.Scalar(seed->type(), std::ldexp(stream, lowering::kStreamBits));
  Instruction* state = b.Pad(b.Reshape(seed, {1}), counter, {{.high = 1}});
  HLOJIT_RETURN_IF_ERROR(threader.Thread(*module.entry(), state).status());
  HLOJIT_RETURN_IF_ERROR(RemoveDeadCode(module).status());
  return true;
}
