#include "absl/algorithm/container.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/linear_algebra.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

absl::StatusOr<Instruction*> SplitConstant(Instruction& op, Builder& b) {
  if (!op.is(kConstant)) return nullptr;
  if (op.literal() == nullptr) {
    return InvalidArgument(
        "this constant was printed as {...}, so its value is lost\n"
        "note: print the module with print_large_constants, as JAX's lowered.as_text('hlo') does, "
        "or save it as a proto\n"
        "note: to try the module all the same, --fill-constants makes up values from --seed");
  }
  if (op.shape().is_array()) return nullptr;
  Values leaves;
  for (const Literal& leaf : op.literal()->Leaves()) {
    leaves.push_back(leaf.shape().is_token() ? Zeros(b, leaf.shape()) : b.Constant(leaf));
  }
  return FromLeaves(b, op.shape(), leaves);
}

Instruction* RemoveIdentity(Instruction& op, Builder& b) {
  switch (op.opcode()) {
    case kAddDependency:
    case kAsyncUpdate:
    case kDomain:
      return op.operand(0);
    case kCopy:
      return b.Convert(op.operand(0), op.type());
    // Producers leave these on scalars, where they would hide that a reducer is elementwise.
    case kBroadcast:
    case kReshape:
    case kTranspose:
      return op.dims().empty() && op.operand(0)->dims().empty()
                 ? b.Convert(op.operand(0), op.type())
                 : nullptr;
    default:
      return nullptr;
  }
}

// The start does all the work, and the end picks the result from its tuple.
Instruction* MakeSynchronous(Instruction& op, Builder& b) {
  if (op.is(kCopyDone)) return b.GetTupleElement(op.operand(0), 0);
  if (op.is(kAsyncDone)) return b.GetTupleElement(op.operand(0), 1);
  if (!op.is(kCopyStart) && !op.is(kAsyncStart)) return nullptr;
  Values parts = Elements(b, Zeros(b, op.shape()));
  parts[0] = op.is(kCopyStart) ? op.operand(0) : b.Tuple(op.operands());
  parts[1] = op.is(kCopyStart) ? op.operand(0) : b.Call(op.callee(), op.operands());
  return b.Tuple(parts);
}

Instruction* BroadcastScalarOperands(Instruction& op, Builder& b) {
  if (!op.is(kSelect) && !op.is(kClamp)) return nullptr;
  Instruction* changed = nullptr;
  for (int i = 0; i < op.operand_count(); ++i) {
    if (op.operand(i)->dims() == op.dims()) continue;
    op.set_operand(i, b.Broadcast(op.operand(i), op.dims()));
    changed = &op;
  }
  return changed;
}

absl::StatusOr<Instruction*> TopKFromCall(Instruction& call, Builder& b) {
  const std::vector<Shape>& results = call.shape().elements();
  if (call.operand_count() == 1 && results.size() == 2 && results[0].rank() > 0) {
    Instruction* top = b.Op(kTopK, call.operands(), TopKAttrs{results[0].dims().back()});
    if (InferShape(*top).ok() && top->shape() == call.shape()) return top;
  }
  return InvalidArgument(kTopKTarget, " takes one array, and gives the largest elements along its ",
                         "last dimension and their s32 indices");
}

// Older versions of JAX pass trsm a factor for the right-hand side.
Instruction* ApplyTrsmFactor(Instruction& call, Builder& b) {
  if (call.operand_count() != 3) return nullptr;
  const Expr rhs(b, call.operand(1));
  const Expr factor(b, call.operand(2));
  if (!rhs->shape().is_array() || factor->shape() != Shape(rhs->type())) return nullptr;
  const bool is_one = factor->literal() && *factor->literal() == Literal::Scalar(rhs->type(), 1);
  const Expr scaled = is_one ? rhs : rhs * factor.Broadcast(rhs->dims());
  CustomCallAttrs attrs = call.attrs<CustomCallAttrs>();
  if (attrs.operand_layouts && attrs.operand_layouts->size() == 3)
    attrs.operand_layouts->pop_back();
  return b.OpWithShape(kCustomCall, call.shape(), {call.operand(0), scaled.get()}, attrs);
}

absl::StatusOr<Instruction*> LowerCustomCall(Instruction& op, Builder& b) {
  if (!op.is(kCustomCall)) return nullptr;
  const absl::string_view target = op.attrs<CustomCallAttrs>().target;
  if (target == kTopKTarget) return TopKFromCall(op, b);
  if (IsHintTarget(target)) {
    if (op.shape() == Shape::Tuple({})) return b.Tuple({});
    return InvalidArgument(target, " gives (), and no value");
  }
  if (target == kXlaSeedTarget) {
    return b.OpWithShape(kCustomCall, op.shape(), op.operands(),
                         CustomCallAttrs{std::string(kSeedTarget)});
  }
  if (CallsLapack(op, "trsm")) {
    return ApplyTrsmFactor(op, b);
  }
  if (!absl::c_linear_search(kIdentityTargets, target)) return nullptr;
  if (op.operand_count() == 1 && op.operand(0)->shape() == op.shape()) return op.operand(0);
  return InvalidArgument(target, " takes one operand, of its result's shape");
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::Canonicalize(Module& module) {
  return RewriteOnce(module,
                     {lowering::SplitConstant, lowering::RemoveIdentity, lowering::MakeSynchronous,
                      lowering::BroadcastScalarOperands, lowering::LowerCustomCall});
}
