#include "hlojit/hlo/analysis/value_facts.h"

#include <algorithm>

#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"

namespace hlojit {
namespace {

using enum Opcode;

bool IsControlFlow(const Use& use) { return use.user->is(kWhile) || use.user->is(kConditional); }

// A narrowing convert is not, so that what goes to memory is its result and not its operand.
bool IsCheapOp(const Instruction& op) {
  if (op.is(kConvert)) return BitWidth(op.type()) >= BitWidth(op.operand(0)->type());
  return op.has(kElementwise) && !IsSlow(op);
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

// What computing a value from arrays in memory takes.
struct Derivation {
  int64_t source_elements = 1;  // Of the largest of those arrays.
  int depth = 0;                // The longest chain of ops from one of them.
};

Derivation Derive(const Instruction& op, const std::vector<Derivation>& known) {
  const Derivation stored{Product(ResultDims(op))};
  if (!IsView(op) && !op.has(kElementwise) && !op.has(kMovesData) && !op.is(kReduce)) return stored;
  Derivation own;
  for (const Instruction* operand : op.operands()) {
    own.source_elements = std::max(own.source_elements, known[operand->id()].source_elements);
    own.depth = std::max(own.depth, known[operand->id()].depth + (IsView(op) ? 0 : 1));
  }
  const bool expands = own.source_elements < stored.source_elements;
  return expands && own.depth <= kFusionLimits.max_expansion_depth ? own : stored;
}

bool IsExpansion(const Instruction& op, const Derivation& derivation) {
  return op.shape().is_array() && op.shape().byte_size() >= kFusionLimits.min_expansion_bytes &&
         Product(op.dims()) / kFusionLimits.min_expansion >= derivation.source_elements;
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

bool IsSlow(const Instruction& op) {
  return op.has(kTranscendental) || op.is(kDivide) || op.is(kRemainder) || op.is(kSqrt);
}

bool IsResultUsed(const Instruction& op, int index) {
  return op.parent().root() == &op || std::ranges::any_of(op.uses(), [&](const Use& use) {
           return !use.user->is(kGetTupleElement) ||
                  use.user->attrs<TupleIndexAttrs>().index == index;
         });
}

bool Overwrites(const Use& use) {
  return use.index < InPlaceOperands(*use.user) || IsControlFlow(use) ||
         (use.user->is(kTuple) && std::ranges::any_of(use.user->uses(), IsControlFlow));
}

bool IsSolePick(const Instruction& op) {
  if (!op.is(kGetTupleElement)) return false;
  const Instruction& source = *op.operand(0);
  return IsAccumulation(source) && !AsPrefix(source) && source.uses().size() == 1 &&
         source.parent().root() != &source;
}

bool IsGenerated(const Instruction& op) {
  if (op.shape().is_array() && (Product(op.dims()) == 0 || IsComplex(op.type()))) return false;
  if (op.is(kBitcastConvert)) return !IsAlias(op);
  return op.has(kElementwise) || op.has(kMovesData) || IsView(op) || IsSolePick(op) ||
         op.is(kScatter) || (IsAccumulation(op) && !IsLibraryCall(op));
}

std::vector<Instruction*> ElementwiseLeaves(InstructionSpan roots) {
  constexpr size_t kMaxSearched = 64;
  std::vector<Instruction*> found(roots.begin(), roots.end());
  std::vector<Instruction*> leaves;
  for (size_t i = 0; i < found.size(); ++i) {
    Instruction* op = found[i];
    if (!op->has(kElementwise) || i >= kMaxSearched) {
      leaves.push_back(op);
      continue;
    }
    for (Instruction* operand : op->operands()) {
      const bool is_new = std::ranges::find(found, operand) == found.end();
      if (is_new && !operand->shape().is_scalar()) found.push_back(operand);
    }
  }
  return leaves;
}

std::vector<ValueFacts> FindValueFacts(const Computation& computation) {
  std::vector<ValueFacts> facts(computation.id_limit());
  std::vector<int> owners(computation.id_limit());  // Of each value's memory.
  std::vector<Derivation> derivations(computation.id_limit());
  const std::vector<Instruction*> order = computation.PostOrder();
  for (const Instruction* op : order) {
    facts[op->id()] = CostOf(*op, facts);
    if (op->has(kElementwise) || IsView(*op)) {
      for (const Instruction* operand : op->operands()) {
        if (operand->shape().is_scalar()) continue;
        int& chain = facts[op->id()].chain;
        chain = std::max(chain, facts[operand->id()].chain + (IsView(*op) ? 0 : 1));
      }
    }
    derivations[op->id()] = Derive(*op, derivations);
    facts[op->id()].is_expansion = IsExpansion(*op, derivations[op->id()]);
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
