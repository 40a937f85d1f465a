#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

std::optional<Shape> TokenAsTuple(const Shape& shape) {
  return shape.is_token() ? std::optional(Shape()) : std::nullopt;
}

Instruction* RemoveAfterAll(Instruction& op, Builder& b) {
  return op.is(Opcode::kAfterAll) ? b.Tuple({}) : nullptr;
}

bool HasNestedState(const Instruction& op) {
  return op.is(Opcode::kWhile) &&
         (!op.shape().is_tuple() || std::ranges::any_of(op.shape().elements(), &Shape::is_tuple));
}

class LoopFlattener {
 public:
  Instruction* operator()(Instruction& loop, Builder& b) {
    if (!HasNestedState(loop)) return nullptr;
    Computation* body = Flatten(b, *loop.callee(0), /*is_body=*/true);
    Computation* condition = Flatten(b, *loop.callee(1), /*is_body=*/false);
    Instruction* flat = b.While(condition, body, b.Tuple(Leaves(b, loop.operand(0))));
    return FromLeaves(b, loop.shape(), Elements(b, flat));
  }

 private:
  Computation* Flatten(const Builder& outer, const Computation& nested, bool is_body) {
    Computation*& flat = flattened_[{&nested, is_body}];
    if (flat != nullptr) return flat;
    Builder b = outer.NewComputation(nested.name());
    const Shape& shape = nested.parameter(0)->shape();
    const Values leaves = Elements(b, b.Parameter(Shape::Tuple(shape.Leaves())));
    Instruction* result = Apply(b, nested, {FromLeaves(b, shape, leaves)});
    return flat = b.Finish(is_body ? b.Tuple(Leaves(b, result)) : result);
  }

  absl::flat_hash_map<std::pair<const Computation*, bool>, Computation*> flattened_;
};

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::RemoveTokens(Module& module) {
  module.RemoveDeadComputations();
  if (!lowering::MapLeaves(module, lowering::TokenAsTuple)) return false;
  HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {lowering::RemoveAfterAll}).status());
  return true;
}

absl::StatusOr<bool> hlojit::FlattenLoopState(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool flattened, RewriteOnce(module, {lowering::LoopFlattener()}));
  HLOJIT_ASSIGN_OR_RETURN(const bool forwarded,
                          RewriteOnce(module, {lowering::ForwardTupleElement}));
  return flattened || forwarded;
}
