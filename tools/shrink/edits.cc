#include "hlojit/tools/shrink/edits.h"

#include <vector>

#include "hlojit/hlo/builder.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit {
namespace {

using enum Opcode;

bool IsInEntry(const Instruction& op) { return &op.parent() == op.parent().parent().entry(); }

// Changing what may be a loop's counter or its test would most often make it endless.
bool MayControlLoop(const Instruction& op) {
  return !IsInEntry(op) && op.shape().is_scalar() && !IsFloat(op.type());
}

// A tuple of the elements of `tuple` other than `index`.
Instruction* Without(Builder& b, Instruction* tuple, int64_t index) {
  std::vector<Instruction*> kept = lowering::Elements(b, tuple);
  kept.erase(kept.begin() + index);
  return b.Tuple(kept);
}

// The converse, with zeros in the missing place.
Instruction* WithZeros(Builder& b, Instruction* tuple, int64_t index, const Shape& missing) {
  std::vector<Instruction*> all = lowering::Elements(b, tuple);
  all.insert(all.begin() + index, b.Constant(Literal(missing)));
  return b.Tuple(all);
}

// Lets each get-tuple-element of a tuple instruction give way to the element.
void ForwardElements(Computation& computation) {
  for (Instruction* op : computation.PostOrder()) {
    if (op->is(kGetTupleElement) && op->operand(0)->is(kTuple)) {
      op->ReplaceUsesWith(op->operand(0)->operand(op->attrs<TupleIndexAttrs>().index));
    }
  }
}

void DropUnusedParameters(Module& module) {
  const Computation& old = *module.entry();
  Builder b(*module.AddComputation(old.name()));
  std::vector<Instruction*> arguments;
  for (const Instruction* parameter : old.parameters()) {
    const bool used = !parameter->uses().empty() || parameter == old.root();
    arguments.push_back(used ? b.Parameter(parameter->shape(), parameter->name()) : nullptr);
  }
  module.set_entry(b.Finish(b.computation().AddInlined(old, arguments)));
}

}  // namespace

bool MakeResult(Instruction& op, int variant) {
  if (variant > 0 || op.operands().empty() || op.shape().has_dynamic_dims()) return false;
  op.parent().set_root(&op);
  op.parent().parent().set_entry(&op.parent());
  return true;
}

bool DropResult(Instruction& op, int variant) {
  if (!IsInEntry(op) || &op != op.parent().root() || !op.is(kTuple) ||
      variant >= op.operand_count()) {
    return false;
  }
  Builder b(op);
  b.Finish(Without(b, &op, variant));
  return true;
}

bool ReplaceWithLeaf(Instruction& op, int variant) {
  if (variant > 0 || op.operands().empty() || !op.shape().is_array() || MayControlLoop(op)) {
    return false;
  }
  Builder b(op);
  op.ReplaceUsesWith(IsInEntry(op) ? b.Parameter(op.shape()) : b.Splat(op.shape(), 1));
  return true;
}

bool Bypass(Instruction& op, int variant) {
  if (MayControlLoop(op)) return false;
  std::vector<Instruction*> near(op.operands().begin(), op.operands().end());
  for (const Instruction* operand : op.operands()) {
    if (!operand->is(kTuple)) {
      near.insert(near.end(), operand->operands().begin(), operand->operands().end());
    }
  }
  std::erase_if(near, [&](const Instruction* other) { return other->shape() != op.shape(); });
  if (variant >= near.size()) return false;
  op.ReplaceUsesWith(near[variant]);
  return true;
}

bool Inline(Instruction& op, int variant) {
  const bool whole = op.is(kCall) || op.is(kFusion) || op.is(kWhile);
  if (variant >= (whole ? 1 : op.is(kConditional) ? op.callees().size() : 0)) return false;
  const InstructionSpan arguments = whole ? op.operands() : op.operands().subspan(variant + 1, 1);
  op.ReplaceUsesWith(op.parent().AddInlined(*op.callee(variant), arguments));
  return true;
}

bool DropLoopState(Instruction& op, int variant) {
  if (!op.is(kWhile) || variant >= op.shape().elements().size()) return false;
  const Shape& dropped = op.shape().elements()[variant];
  if (dropped.is_scalar() && !IsFloat(dropped.type())) return true;  // It may be the counter.
  Builder b(op);
  Instruction* init = Without(b, op.operand(0), variant);
  const auto adapt = [&](const Computation& old, bool returns_state) {
    Builder inner = b.NewComputation(old.name());
    Instruction* state = WithZeros(inner, inner.Parameter(init->shape()), variant, dropped);
    Instruction* root = inner.computation().AddInlined(old, {state});
    return inner.Finish(returns_state ? Without(inner, root, variant) : root);
  };
  Instruction* loop = b.While(adapt(*op.callee(1), false), adapt(*op.callee(0), true), init);
  op.ReplaceUsesWith(WithZeros(b, loop, variant, dropped));
  return true;
}

void Tidy(Module& module) {
  for (Computation* computation : module.PostOrder()) {
    ForwardElements(*computation);
    computation->RemoveDeadInstructions();
  }
  DropUnusedParameters(module);
  // Layouts and aliases describe the signature as it was, and XLA refuses those that do not fit.
  module.config().opaque_attrs.clear();
  module.config().aliases.clear();
  module.config().donors.clear();
  module.RemoveDeadComputations();
}

}  // namespace hlojit
