#include "hlojit/tools/lab/diagnosis/shadow.h"

#include <bitset>
#include <cmath>
#include <functional>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/tools/lab/diagnosis/wide_routines.h"
#include "hlojit/tools/lab/reports/wording.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Leaves;
using lowering::Values;

constexpr ElementType kWide = ElementType::kF64;

// Adds the ops that lie on a path of floats from a slot of the loop's state to the same slot. Slots
// that are far apart share a bit, which can only add to the set.
void FindCarried(const Computation& body, absl::flat_hash_set<const Instruction*>& carried) {
  using Slots = std::bitset<1024>;
  if (!body.root()->is(kTuple)) return;
  const std::vector<Instruction*> order = body.PostOrder();
  std::vector<Slots> reads(body.id_limit()), writes(body.id_limit());
  for (const Instruction* op : order) {
    if (!HasFloats(op->shape())) continue;
    if (op->is(kGetTupleElement) && op->operand(0)->is(kParameter)) {
      reads[op->id()].set(op->attrs<TupleIndexAttrs>().index % Slots().size());
    }
    for (const Instruction* operand : op->operands()) reads[op->id()] |= reads[operand->id()];
  }
  for (int i = 0; i < body.root()->operand_count(); ++i) {
    writes[body.root()->operand(i)->id()].set(i % Slots().size());
  }
  for (auto op = order.rbegin(); op != order.rend(); ++op) {
    const Slots& slots = writes[(*op)->id()];
    for (const Instruction* operand : (*op)->operands()) writes[operand->id()] |= slots;
    if ((reads[(*op)->id()] & slots).none()) continue;
    carried.insert(*op);
    if (!(*op)->is(kConditional)) continue;
    for (const Computation* branch : CalleesFirst((*op)->callees())) {
      for (const Instruction* inner : branch->PostOrder()) carried.insert(inner);
    }
  }
}

// Its results are among its operands' values, but for the sign.
bool IsExact(const Instruction& op) {
  const auto picks = [](Opcode opcode) { return opcode == kMaximum || opcode == kMinimum; };
  if (op.is(kReduce) || op.is(kReduceWindow)) {
    return op.shape().is_tuple() || picks(PlainBinaryOp(*op.callee()).value_or(kAdd));
  }
  if (op.is(kConvert)) return HoldsExactly(op.operand(0)->type(), op.type());
  return picks(op.opcode()) || op.is(kSelect) || op.is(kClamp) || op.is(kAbs) || op.is(kNegate) ||
         op.is(kSort) || op.is(kTopK);
}

Instruction* Sum(Expr x, DimSpan dims) {
  Builder& b = x.builder();
  return b.Reduce(x.get(), b.Scalar(kWide, 0), dims, b.Reducer(kAdd, kWide));
}

// The sum of the magnitudes of all that `op` adds up, or null.
Instruction* TermsOf(Builder& b, const Instruction& op, InstructionSpan operands) {
  const auto magnitude = [&](int i) { return Op(kAbs, Expr(b, operands[i])); };
  const auto total = [](Expr x) { return Sum(x, Sequence(x->shape().rank())); };
  if (op.is(kAdd) || op.is(kSubtract)) return total(magnitude(0) + magnitude(1));
  if (!IsFloatSum(op)) return nullptr;
  if (op.is(kReduce)) return total(magnitude(0));
  if (!op.is(kDot)) return nullptr;
  const auto columns = [&](int side) {
    return Expr(b, Sum({b, AsMatrices(b, op, side, magnitude(side).get())}, {1}));
  };
  return total(columns(0) * columns(1));
}

Instruction* Widen(Builder& b, Instruction* value) {
  Values leaves = Leaves(b, ConvertFloats(b, value, kWide));
  for (Instruction*& leaf : leaves) leaf = b.Convert(leaf, Widened(leaf->shape()).type());
  return lowering::FromLeaves(b, Widened(value->shape()), leaves);
}

}  // namespace

void Shadow::Watch(Builder& b, Tally& tally, Values arrays, Instruction* terms) {
  for (Instruction*& x : arrays) x = b.BitcastConvert(x, ComponentType(x->type()));
  if (terms != nullptr) arrays.push_back(terms);
  CallHost(b, arrays, Shape(), [this, &tally](const CustomCall& call) {
    ++tally.runs;
    tally.seen +=
        Measure(call.operands[0], call.operands[1], call.operands[2], tally.format, options_);
    if (call.operands.size() == 3) return;
    const double terms = call.operands[3].As<double>()->front();
    if (std::isfinite(terms)) tally.terms += terms;
  });
}

// This sees only the error that the op is to blame for: its own rounding, and how much it magnifies
// the least that its operands could carry.
Instruction* Shadow::OnRoundedOperands(Builder& b, const Step& step) {
  Values operands = step.operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (IsComplex(operands[i]->type()))
      operands[i] = b.Convert(step.shadows[i], operands[i]->type());
    if (!IsFloat(operands[i]->type())) continue;
    const Instruction& producer = *BeforeWidening(step.op.operand(i));
    Instruction* stored = b.Convert(step.shadows[i], producer.type());
    operands[i] = b.Convert(simulator().RoundFinite(b, producer, stored), operands[i]->type());
  }
  return simulator().Apply(b, step.op, operands);
}

Instruction* Shadow::Follow(Builder& b, const Step& step) {
  const Instruction& op = step.op;
  if (op.is(kParameter) || op.is(kReducePrecision)) return Widen(b, step.shadows[0]);
  if (op.is(kConstant)) return Widen(b, b.computation().AddClone(op, {}));
  if (PairsComplexParts(op)) return b.BitcastConvert(step.shadows[0], Widened(op.shape()).type());
  if (IsRoutine(op)) {
    return WideRoutine(b, op, step.shadows, step.result,
                       std::bind_front(&Shadow::CallHost, this, std::ref(b)));
  }
  return CanRetype(op) ? Retyped(b, op, step.shadows, kWide) : nullptr;
}

std::optional<InstructionPlace> Shadow::BlindSpotOf(const Instruction& op, size_t leaf) const {
  const Instruction* cause = blind_spots_->Behind(op, leaf);
  return cause != nullptr ? std::optional(PlaceOf(*cause)) : std::nullopt;
}

Instruction* Shadow::BuildShadow(Builder& b, const Step& step) {
  const Instruction& op = step.op;
  Instruction* followed = Follow(b, step);
  Instruction* shadow = followed != nullptr ? followed : Widen(b, step.result);
  if (op.has(kMovesData) || op.is(kConstant) || PairsComplexParts(op)) return shadow;

  const bool is_exact = IsExact(op) && !simulator().Changes(op);
  const bool computes = (CanRetype(op) || IsRoutine(op)) && !is_exact;
  const Values values = Leaves(b, step.result), shadows = Leaves(b, shadow);
  const Values locals = computes ? Leaves(b, OnRoundedOperands(b, step)) : values;
  for (size_t i = 0; i < values.size(); ++i) {
    const ElementType type = ComponentType(values[i]->type());
    if (!IsFloat(type)) continue;
    Tally& tally = instructions_.emplace_back(Tally{
        .place = PlaceOf(op),
        .identity = op.origin() != nullptr ? static_cast<const void*>(op.origin().get()) : &op,
        .format = simulator().FormatOfResult(op).value_or(NumberFormat::Of(type)),
        .is_exact = is_exact,
        .is_carried = carried_.contains(&op),
        .is_followed = followed != nullptr,
        .makes_choices = MakesChoices(op),
        .blind_spot = BlindSpotOf(op, i)});
    Watch(b, tally, {values[i], shadows[i], locals[i]}, TermsOf(b, op, step.shadows));
  }
  return shadow;
}

void Shadow::OnResult(Builder& b, int index, const Instruction& op, Instruction* result,
                      Instruction* shadow) {
  Tally& tally = results_[index] = {.format = NumberFormat::Of(result->type()),
                                    .blind_spot = BlindSpotOf(op, 0)};
  Watch(b, tally, {result, shadow, result}, nullptr);
}

void Shadow::BeforeLoop(Builder&, const Instruction& loop) {
  FindCarried(*loop.callee(0), carried_);
}

}  // namespace hlojit
