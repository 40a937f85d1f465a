#include "hlojit/hlo/analysis/value_facts.h"

#include <algorithm>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"

namespace hlojit {
namespace {

using enum Opcode;

bool IsControlFlow(const Use& use) { return use.user->is(kWhile) || use.user->is(kConditional); }

bool Overwrites(const Use& use) {
  return use.index < InPlaceOperands(*use.user) || IsControlFlow(use) ||
         (use.user->is(kTuple) && std::ranges::any_of(use.user->uses(), IsControlFlow));
}

// A narrowing convert is not, so that what goes to memory is its result and not its operand.
bool IsCheapOp(const Instruction& op) {
  if (op.is(kConvert)) return BitWidth(op.type()) >= BitWidth(op.operand(0)->type());
  return op.has(kElementwise) && !op.has(kTranscendental) && !op.is(kDivide) &&
         !op.is(kRemainder) && !op.is(kSqrt);
}

ValueFacts CostOf(const Instruction& op, const std::vector<ValueFacts>& facts) {
  ValueFacts cost{.is_cheap = true, .full_inputs = 0};
  if (IsView(op)) {
    const bool has_full_input =
        op.operand_count() > 0 && Product(op.operand(0)->dims()) >= Product(op.dims());
    if (!has_full_input) return cost;
    const ValueFacts& input = facts[op.operand(0)->id()];
    return {true, input.ops, input.full_inputs};
  }
  if (!IsCheapOp(op)) return {};
  cost.ops = 1;
  for (int i = 0; i < op.operand_count(); ++i) {
    if (i > 0 && op.operand(i) == op.operand(i - 1)) continue;
    cost.ops += facts[op.operand(i)->id()].ops;
    cost.full_inputs += facts[op.operand(i)->id()].full_inputs;
  }
  return cost.ops <= kFusionLimits.max_cheap_ops ? cost : ValueFacts();
}

}  // namespace

bool IsAlias(const Instruction& op) {
  if (op.is(kBitcastConvert)) {
    return op.dims() != op.operand(0)->dims() || IsComplex(op.type()) ||
           IsComplex(op.operand(0)->type());
  }
  return op.is(kReshape) || op.is(kGetTupleElement) || op.is(kOptBarrier);
}

bool IsView(const Instruction& op) {
  if (op.is(kConstant)) return op.shape().is_array() && Product(op.dims()) <= kSmallArray;
  return op.is(kIota) || op.is(kBroadcast) || op.is(kReshape) || op.is(kTranspose) ||
         op.is(kSlice) || op.is(kReverse) || op.is(kDynamicSlice);
}

std::vector<ValueFacts> FindValueFacts(const Computation& computation) {
  std::vector<ValueFacts> facts(computation.id_limit());
  std::vector<int> owners(computation.id_limit());  // Of each value's memory.
  const std::vector<Instruction*> order = computation.PostOrder();
  for (const Instruction* op : order) {
    facts[op->id()] = CostOf(*op, facts);
    owners[op->id()] = op->is(kReshape) ? owners[op->operand(0)->id()] : op->id();
    ValueFacts& owner = facts[owners[op->id()]];
    for (const Use& use : op->uses()) {
      owner.is_overwritten |= Overwrites(use);
      owner.readers += use.user->is(kReshape) ? 0 : 1;
    }
  }
  for (const Instruction* op : order) {
    facts[op->id()].is_overwritten = facts[owners[op->id()]].is_overwritten;
    facts[op->id()].readers = facts[owners[op->id()]].readers;
  }
  return facts;
}

}  // namespace hlojit
