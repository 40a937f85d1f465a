// Computes only the elements that a slice keeps: slice(op(x, y)) => op(slice(x), slice(y)).
// A model that scores every position and then takes the last one does far less work.
#include <vector>

#include "hlojit/hlo/match.h"
#include "hlojit/passes/plugin.h"
#include "hlojit/passes/rewriter.h"

using hlojit::Builder;
using hlojit::Instruction;
namespace m = hlojit::m;

// With another user, the whole array would be computed anyway.
static Instruction* SliceElementwise(Instruction& slice, Builder& b) {
  Instruction* op = nullptr;
  if (!Match(slice, m::Slice(m::OneUse(m::Any(&op)))) || !op->has(hlojit::kElementwise)) {
    return nullptr;
  }
  std::vector<Instruction*> operands;
  for (Instruction* x : op->operands()) {
    // The predicate of a select and the bounds of a clamp may be scalars.
    operands.push_back(x->shape().is_scalar() ? x : b.Op(slice.opcode(), {x}, slice.attrs()));
  }
  return b.OpWithShape(op->opcode(), op->shape().WithDims(slice.dims()), operands, op->attrs());
}

// Some rows of a matrix product need only those rows of its left operand.
static Instruction* SliceRows(Instruction& slice, Builder& b) {
  Instruction* dot = nullptr;
  if (!Match(slice, m::Slice(m::OneUse(m::As(&dot, m::Dot()))))) return nullptr;
  const hlojit::DotAttrs matrix_product = {.lhs_contracting = {1}, .rhs_contracting = {0}};
  Instruction* lhs = dot->operand(0);
  if (dot->attrs<hlojit::DotAttrs>() != matrix_product || lhs->shape().rank() != 2 ||
      dot->shape().rank() != 2 || slice.dims()[1] != dot->dims()[1]) {
    return nullptr;
  }
  Instruction* rows =
      b.Slice(lhs, {slice.attrs<hlojit::SliceAttrs>().dims[0], {0, lhs->dims()[1]}});
  return b.OpWithShape(dot->opcode(), dot->shape().WithDims(slice.dims()), {rows, dot->operand(1)},
                       matrix_product);
}

absl::StatusOr<bool> SliceFirst(hlojit::Module& module) {
  return hlojit::RewriteToFixedPoint(module, {SliceElementwise, SliceRows});
}

HLOJIT_PLUGIN({"slice-first", SliceFirst, "Computes only the elements that a slice keeps", 0,
               hlojit::After("cse", "a value with one use has no duplicate")});
