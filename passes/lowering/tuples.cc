#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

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

bool HasToken(const Shape& shape) {
  return shape.is_token() || std::ranges::any_of(shape.elements(), HasToken);
}

// `value` under `shape`, which differs from its own only in that tokens and empty tuples trade
// places.
Instruction* WithShape(Builder& b, Instruction* value, const Shape& shape) {
  if (value->shape() == shape) return value;
  if (shape.is_token()) return b.Constant(Literal(shape));
  Values elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(WithShape(b, b.GetTupleElement(value, std::ssize(elements)), element));
  }
  return b.Tuple(elements);
}

// Callers count buffers by the signature that they declared, so its tokens stay, unused.
void RestoreSignature(Module& module, absl::Span<const Shape> parameters, const Shape& result) {
  const Computation& inner = *module.entry();
  Builder b(*module.AddComputation(inner.name()));
  Values arguments;
  for (const Instruction* old : inner.parameters()) {
    Instruction* parameter = b.Parameter(parameters[arguments.size()], old->name());
    arguments.push_back(WithShape(b, parameter, old->shape()));
  }
  module.set_entry(b.Finish(WithShape(b, b.computation().AddInlined(inner, arguments), result)));
  module.RemoveDeadComputations();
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
  std::vector<Shape> parameters;
  for (const Instruction* p : module.entry()->parameters()) parameters.push_back(p->shape());
  const Shape result = module.entry()->root()->shape();
  if (!lowering::MapLeaves(module, lowering::TokenAsTuple)) return false;
  HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {lowering::RemoveAfterAll}).status());
  if (lowering::HasToken(result) || std::ranges::any_of(parameters, lowering::HasToken)) {
    lowering::RestoreSignature(module, parameters, result);
  }
  return true;
}

absl::StatusOr<bool> hlojit::FlattenLoopState(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool flattened, RewriteOnce(module, {lowering::LoopFlattener()}));
  HLOJIT_ASSIGN_OR_RETURN(const bool forwarded, RewriteOnce(module, {SkipTuple}));
  return flattened || forwarded;
}
