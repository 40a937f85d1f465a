#include "hlojit/passes/lowering/if_conversion.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit {
namespace {

// The cost of a division or a transcendental function, in simple ops.
constexpr int kSlowOp = 20;

constexpr int64_t kLanes = 16;

int64_t CountVectors(const Shape& shape) {
  int64_t vectors = 0;
  for (const Shape& leaf : shape.Leaves()) vectors += CeilDiv(leaf.element_count(), kLanes);
  return vectors;
}

// Takes the cost of `op` from `budget`. False if that runs out, or if `op` is no plain arithmetic,
// which can neither fail nor hang where its branch would not have run.
bool Afford(const Instruction& op, int64_t& budget) {
  using enum Opcode;
  const auto is_empty = [](const Shape& leaf) { return leaf.element_count() == 0; };
  if (op.shape().has_dynamic_dims() || std::ranges::any_of(op.shape().Leaves(), is_empty)) {
    return false;
  }
  if (op.is(kParameter) || op.is(kConstant) || op.is(kTuple) || op.is(kGetTupleElement) ||
      op.is(kBroadcast)) {
    return true;
  }
  if (!op.has(kElementwise) && !op.is(kBitcastConvert) && !op.is(kConditional)) return false;
  budget -= (IsSlow(op) ? kSlowOp : 1) * std::min(CountVectors(op.shape()), budget + 1);
  for (const Computation* branch : op.callees()) {
    for (int id = 0; id < branch->id_limit(); ++id) {
      if (budget < 0 || !Afford(*branch->instruction(id), budget)) return false;
    }
  }
  return budget >= 0;
}

Instruction* IsTaken(Instruction* index, int64_t branch, Builder& b) {
  if (index->type() == ElementType::kPred) return index;
  // JAX turns a predicate into an index.
  const bool was_pred =
      index->is(Opcode::kConvert) && index->operand(0)->type() == ElementType::kPred;
  return was_pred && branch == 0 ? b.Not(index->operand(0))
                                 : b.Compare(Direction::kEq, index, branch);
}

}  // namespace

Instruction* BranchesAsSelects(const Instruction& conditional, int64_t budget, Builder& b) {
  if (!Afford(conditional, budget)) return nullptr;
  const auto run = [&](int branch) {
    return lowering::Leaves(b, b.computation().AddInlined(*conditional.callee(branch),
                                                          {conditional.operand(branch + 1)}));
  };
  // The last branch also takes every index that names none.
  int branch = static_cast<int>(conditional.callees().size()) - 1;
  lowering::Values results = run(branch);
  while (--branch >= 0) {
    Instruction* is_taken = IsTaken(conditional.operand(0), branch, b);
    const lowering::Values taken = run(branch);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = b.Select(is_taken, taken[i], results[i]);
    }
  }
  return lowering::FromLeaves(b, conditional.shape(), results);
}

}  // namespace hlojit
