#include "hlojit/tools/lab/wide/ops.h"

#include <algorithm>
#include <limits>

#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/wide/routines.h"
#include "hlojit/tools/lab/wide/sums.h"

namespace hlojit::wide {
namespace {

using enum Opcode;
using lowering::Leaves;
using lowering::Values;

constexpr ElementType kF64 = ElementType::kF64;

// The shadows of `results` become these arrays, widened.
void SetShadows(Builder& b, ShadowedArrays& results, InstructionSpan arrays) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!HasInexact(arrays[i]->shape())) continue;
    results[i].shadow = b.Convert(arrays[i], Widened(arrays[i]->shape()).type());
  }
}

Instruction* PartOrZeros(Builder& b, const Shadowed& x, Instruction* Shadowed::* part) {
  return x.*part != nullptr ? x.*part : b.SplatLike(x.shadow, 0);
}

// The op on one part of each shadow, with indices and predicates as they are.
Instruction* OnPart(Builder& b, const ShadowStep& step, Instruction* Shadowed::* part) {
  Values operands;
  for (const Shadowed& x : step.operands) {
    operands.push_back(x.shadow == nullptr ? x.real : PartOrZeros(b, x, part));
  }
  Instruction* copy = b.computation().AddClone(step.op, operands);
  copy->set_shape(Widened(step.op.shape()));
  return copy;
}

void OnEachPart(Builder& b, ShadowStep& step) {
  step.results[0].shadow = OnPart(b, step, &Shadowed::shadow);
  if (NeedsPair(step.op.type()) && std::ranges::any_of(step.operands, &Shadowed::low)) {
    step.results[0].low = OnPart(b, step, &Shadowed::low);
  }
}

// Any other op looks at the high parts alone, or at least decides by them.
void NormalizeOperands(Builder& b, ShadowStep& step) {
  const Instruction& op = step.op;
  const bool is_arithmetic = op.is(kAdd) || op.is(kSubtract) || op.is(kMultiply) ||
                             op.is(kDivide) || op.is(kNegate) || op.is(kSelect);
  const bool is_linear =
      op.has(kMovesData) || op.is(kScatter) || (IsFloatSum(op) && !IsProduct(op));
  if ((is_arithmetic || is_linear) && NeedsPair(op.type())) return;
  for (Shadowed& x : step.operands) {
    if (x.low != nullptr && IsFloat(x.low->type())) x.Set(Normalized(x.AsPair(b)));
  }
}

void FollowArithmetic(Builder& b, ShadowStep& step) {
  const Instruction& op = step.op;
  Shadowed& result = step.results[0];
  const auto x = [&](int i) { return step.operands[i].AsPair(b); };
  const bool has_floats =
      !step.operands.empty() && std::ranges::all_of(step.operands, &Shadowed::shadow);
  if (op.is(kSelect)) {
    OnEachPart(b, step);
  } else if (has_floats && (op.is(kConvert) || op.is(kReducePrecision))) {
    result.Set(NeedsPair(op.type()) ? x(0) : Pair{x(0).high});
  } else if (!has_floats || !NeedsPair(op.type())) {
    result.shadow = OnPart(b, step, &Shadowed::shadow);
  } else if (IsProduct(op)) {
    result.Set(ProductLike(op, x(0), x(1)));
  } else if (op.is(kClamp)) {
    result.Set(Apply(kMinimum, Apply(kMaximum, x(0), x(1)), x(2)));
  } else {
    result.Set(op.operand_count() == 1 ? Apply(op.opcode(), x(0)) : Apply(op.opcode(), x(0), x(1)));
  }
}

// The comparator sees only the real values, and the shadows are sorted along.
void FollowSort(Builder& b, ShadowStep& step) {
  Values arrays = Reals(step.operands);
  std::vector<Instruction**> outputs;
  for (size_t i = 0; i < step.operands.size(); ++i) {
    for (const auto part : {&Shadowed::shadow, &Shadowed::low}) {
      if (step.operands[i].*part == nullptr) continue;
      arrays.push_back(step.operands[i].*part);
      outputs.push_back(&(step.results[i].*part));
    }
  }
  Builder inner = b.NewComputation("comparator");
  for (size_t i = 0; i < 2 * arrays.size(); ++i) inner.Parameter(Shape(arrays[i / 2]->type()));
  const InstructionSpan keys = inner.computation().parameters().first(2 * step.operands.size());
  Instruction* sorted = b.Op(kSort, arrays, step.op.attrs(),
                             {inner.Finish(lowering::Apply(inner, *step.op.callee(), keys))});
  for (size_t i = 0; i < outputs.size(); ++i) {
    *outputs[i] = b.GetTupleElement(sorted, std::ssize(step.operands) + i);
  }
}

void FollowTopK(Builder& b, ShadowStep& step) {
  const Expr columns = Expr(b, step.results[1].real).Convert(ElementType::kS64);
  const Expr rows =
      lowering::Positions(b, columns->dims(), ElementType::kS64) / columns->dims().back();
  Instruction* positions = (rows * step.op.operand(0)->dims().back() + columns).get();
  step.results[0].Set(step.operands[0].AsPair(b).Map(
      [&](Expr part) { return Expr(b, lowering::Take(b, part.get(), positions)); }));
}

// One reduce, reduce-window or scatter of all the parts together, with a reducer that follows the
// op's own step by step. The real values come along only if that reducer may choose by them.
void FollowReducer(Builder& b, ShadowStep& step) {
  const Computation& reducer = *step.op.callee();
  const bool chooses = std::ranges::any_of(reducer.PostOrder(), [](const Instruction* op) {
    return !op->is(kTuple) && !IsFloat(op->type());
  });
  struct Part {
    size_t array;
    Instruction* Shadowed::* member;
  };
  std::vector<Part> parts;
  const size_t count = step.results.size();
  for (size_t i = 0; i < count; ++i) {
    if (chooses) parts.push_back({i, &Shadowed::real});
    if (IsFloat(step.results[i].real->type())) parts.push_back({i, &Shadowed::shadow});
    if (NeedsPair(step.results[i].real->type())) parts.push_back({i, &Shadowed::low});
  }

  Builder inner = b.NewComputation(reducer.name());
  ShadowedArrays values(reducer.id_limit());
  Values operands;
  for (const size_t side : {0, 1}) {
    if (side == 1 && step.op.is(kScatter)) operands.push_back(step.operands[count].real);
    for (const Part& part : parts) {
      const size_t index = part.array + side * (step.operands.size() - count);
      operands.push_back(PartOrZeros(b, step.operands[index], part.member));
      const Instruction* parameter = reducer.parameter(part.array + side * count);
      values[parameter->id()].*part.member =
          inner.Parameter(part.member == &Shadowed::real ? parameter->shape() : Shape(kF64));
    }
  }
  for (const Instruction* op : reducer.PostOrder()) {
    if (op->is(kParameter) || op->is(kTuple)) continue;
    ShadowStep inner_step = {*op, {}, {Shadowed()}};
    Values reals;
    for (const Instruction* operand : op->operands()) {
      reals.push_back(inner_step.operands.emplace_back(values[operand->id()]).real);
    }
    if (chooses || op->is(kConstant)) {
      inner_step.results[0].real = inner.computation().AddClone(*op, reals);
    }
    if (!op->has(kElementwise)) {
      SetShadows(inner, inner_step.results, Reals(inner_step.results));
    } else if (IsFloat(op->type())) {
      NormalizeOperands(inner, inner_step);
      FollowArithmetic(inner, inner_step);
    }
    values[op->id()] = inner_step.results[0];
  }
  Values roots;
  for (const Part& part : parts) {
    const Instruction* root = reducer.root();
    if (root->is(kTuple)) root = root->operand(static_cast<int64_t>(part.array));
    roots.push_back(PartOrZeros(inner, values[root->id()], part.member));
  }
  inner.Finish(roots.size() == 1 ? roots[0] : inner.Tuple(roots));

  const Values totals =
      Leaves(b, b.Op(step.op.opcode(), operands, step.op.attrs(), {&inner.computation()}));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].member != &Shadowed::real)
      step.results[parts[i].array].*parts[i].member = totals[i];
  }
}

// Of the elements that share the extreme high part, the extreme low part.
Pair ExtremeLike(Builder& b, const Instruction& reduce, Opcode opcode, Pair x, Pair initial) {
  const DimVector& dims = reduce.attrs<DimsAttrs>().dims;
  const auto extreme = [&](Expr values, Expr start) {
    return Expr(b, b.Reduce(values.get(), start.get(), dims, b.Reducer(opcode, kF64)));
  };
  const double never = std::numeric_limits<double>::infinity() * (opcode == kMaximum ? -1 : 1);
  const Expr high = extreme(x.high, initial.high);
  if (!x.has_low()) return {high};
  const Expr is_extreme =
      x.high == high.Broadcast(x.high->dims(), OtherDims(x.high->shape().rank(), dims));
  return Corrected(high, extreme(Select(is_extreme, x.low, never), initial.high.Like(never)));
}

// The back end is fastest on plain reducers, so those of pairs stay plain where they can.
void FollowReduction(Builder& b, ShadowStep& step) {
  const Instruction& op = step.op;
  const std::vector<Opcode> plain = PlainOps(*op.callee()).value_or(std::vector<Opcode>());
  const auto stays_plain = [&](Opcode opcode) {
    return opcode == kAdd || (op.is(kReduce) && (opcode == kMaximum || opcode == kMinimum));
  };
  const auto is_f64 = [](const Shadowed& x) { return x.real->type() == kF64; };
  if (op.is(kScatter) || plain.empty() || !std::ranges::all_of(plain, stays_plain) ||
      !std::ranges::all_of(step.results, is_f64)) {
    return FollowReducer(b, step);
  }
  for (size_t i = 0; i < plain.size(); ++i) {
    const Pair x = step.operands[i].AsPair(b), initial = step.operands[plain.size() + i].AsPair(b);
    step.results[i].Set(plain[i] == kAdd ? SumLike(op, x, initial)
                                         : ExtremeLike(b, op, plain[i], x, initial));
  }
}

// The host's function takes only the types that it was written for.
void FollowHostCall(Builder& b, ShadowStep& step) {
  Values leaves;
  for (const Shadowed& x : step.operands) leaves.push_back(x.ShadowOrReal());
  Instruction* operands = lowering::FromLeaves(b, TupleOfShapes(step.op.operands()), leaves);
  SetShadows(b, step.results, Leaves(b, b.computation().AddClone(step.op, operands->operands())));
}

// In an interpolation, x - floor(x) has to go with the index, which is the real one's.
bool MakesIndex(const Instruction& op) {
  const bool rounds =
      op.is(kFloor) || op.is(kCeil) || op.is(kRoundNearestEven) || op.is(kRoundNearestAfz);
  return rounds && std::ranges::any_of(op.uses(), [](const Use& use) {
           return use.user->is(kConvert) && IsInteger(use.user->type());
         });
}

bool ReadsInexact(const Instruction& op) { return HasInexact(TupleOfShapes(op.operands())); }

}  // namespace

bool PairsComplexParts(const Instruction& op) {
  return op.is(kBitcastConvert) && ComponentType(op.type()) == ComponentType(op.operand(0)->type());
}

bool CanFollow(const Instruction& op) {
  if (op.is(kBitcastConvert)) return PairsComplexParts(op);
  if (!op.is(kCustomCall)) return true;
  return IsHostCall(op) ? !op.HasSideEffect() && ReadsInexact(op) : IsRoutine(op);
}

bool IsNoWider(const Instruction& op) {
  if (!CanFollow(op) || !HasInexact(op.shape())) return false;
  if (IsHostCall(op)) return true;
  if (IsRoutine(op)) return NeedsPair(op.operand(0)->type()) && !CanRefine(op);
  return NeedsPair(op.type()) && !IsWider(op.opcode());
}

Instruction* Decide(Builder& b, ShadowStep step) {
  NormalizeOperands(b, step);
  return OnPart(b, step, &Shadowed::shadow);
}

void Follow(Builder& b, ShadowStep& step, HostCallBuilder call_host) {
  const Instruction& op = step.op;
  NormalizeOperands(b, step);
  if (op.is(kParameter) || op.is(kConstant)) {
    // The real value may have been rounded to a simulated format.
    SetShadows(
        b, step.results,
        op.is(kConstant) ? Leaves(b, b.computation().AddClone(op, {})) : Reals(step.operands));
  } else if (!CanFollow(op) || MakesIndex(op)) {
    SetShadows(b, step.results, Reals(step.results));
  } else if (op.has(kMovesData) || op.is(kBitcastConvert) || op.is(kFft)) {
    OnEachPart(b, step);
  } else if (IsHostCall(op)) {
    FollowHostCall(b, step);
  } else if (op.is(kCustomCall)) {
    FollowRoutine(b, step, call_host);
  } else if (op.is(kSort)) {
    FollowSort(b, step);
  } else if (op.is(kTopK)) {
    FollowTopK(b, step);
  } else if (!op.callees().empty()) {
    FollowReduction(b, step);
  } else {
    FollowArithmetic(b, step);
  }
}

}  // namespace hlojit::wide
