#include <algorithm>

#include "hlojit/hlo/match.h"
#include "hlojit/passes/lowering/if_conversion.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// So many scalar ops take about as long as a branch that is predicted wrongly half of the time.
constexpr int kMaxSpeculatedOps = 16;

// `sources[d]` is the dimension of `x` behind dimension d of the reduce's operand, or -1 for a new
// one of size 1. Reduces `x` itself if its elements then meet, and its results stand, in one order.
Instruction* ReduceSource(Instruction& reduce, Instruction* x, DimSpan sources, Builder& b) {
  DimVector reduced;
  DimVector kept;
  for (int64_t d = 0; d < sources.size(); ++d) {
    const bool is_reduced = std::ranges::count(reduce.attrs<DimsAttrs>().dims, d) > 0;
    if (sources[d] >= 0) (is_reduced ? reduced : kept).push_back(sources[d]);
  }
  if (!std::ranges::is_sorted(reduced) || !std::ranges::is_sorted(kept)) return nullptr;
  return b.Reshape(b.Reduce(x, reduce.operand(1), reduced, reduce.callee()), reduce.dims());
}

Instruction* SimplifyReduce(Instruction& reduce, Builder& b) {
  if (reduce.shape().is_tuple()) return nullptr;
  Instruction* x = reduce.operand(0);
  if (x->shape().element_count() == reduce.shape().element_count()) {
    if (!IsScalarCode(*reduce.callee())) return nullptr;
    Instruction* init = b.Broadcast(reduce.operand(1), reduce.dims());
    return MapScalarCode(b, *reduce.callee(), {init, b.Reshape(x, reduce.dims())});
  }
  if (x->is(Opcode::kTranspose)) {
    return ReduceSource(reduce, x->operand(0), x->attrs<DimsAttrs>().dims, b);
  }
  const std::optional<BroadcastView> view = AsBroadcast(*x);
  if (!view || !x->is(Opcode::kReshape)) return nullptr;
  DimVector sources(x->shape().rank(), -1);
  for (int64_t d = 0; d < view->mapping.size(); ++d) sources[view->mapping[d]] = d;
  return ReduceSource(reduce, view->source, sources, b);
}

// A product widens 16-bit floats as it reads them, so the wide copy need not exist.
Instruction* ReadNarrowOperands(Instruction& product) {
  if (product.type() != ElementType::kF32) return nullptr;
  bool changed = false;
  for (int i = 0; i < product.operand_count(); ++i) {
    Instruction* narrow = nullptr;
    if (product.operand(i)->type() == ElementType::kF32 &&
        Match(*product.operand(i), m::Convert(m::Any(&narrow))) && IsFloat(narrow->type()) &&
        BitWidth(narrow->type()) == 16) {
      product.set_operand(i, narrow);
      changed = true;
    }
  }
  return changed ? &product : nullptr;
}

Instruction* InlineKnownBranch(Instruction& conditional, Builder& b) {
  const std::optional<long double> index = SplatValue(*conditional.operand(0));
  if (!index || conditional.HasSideEffect()) return nullptr;
  const int last = static_cast<int>(conditional.callees().size()) - 1;
  int branch = *index < 0 || *index > last ? last : static_cast<int>(*index);
  if (conditional.operand(0)->type() == ElementType::kPred) branch = 1 - branch;
  return b.computation().AddInlined(*conditional.callee(branch), {conditional.operand(branch + 1)});
}

}  // namespace

Instruction* SimplifyCompound(Instruction& instruction, Builder& b) {
  switch (instruction.opcode()) {
    case Opcode::kReduce:
      return SimplifyReduce(instruction, b);
    case Opcode::kDot:
    case Opcode::kConvolution:
      return ReadNarrowOperands(instruction);
    case Opcode::kConditional:
      if (Instruction* branch = InlineKnownBranch(instruction, b)) return branch;
      return BranchesAsSelects(instruction, kMaxSpeculatedOps, b);
    default:
      return nullptr;
  }
}

}  // namespace hlojit
