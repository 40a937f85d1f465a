#include "hlojit/passes/lowering/sized_op.h"

#include <algorithm>

#include "hlojit/hlo/analysis/monoids.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/status.h"

namespace hlojit::lowering {

Sizes PickSizes(const Sizes& sizes, DimSpan dims) {
  Sizes picked;
  for (int64_t d : dims) picked.push_back(sizes[d]);
  return picked;
}

absl::Status SizedOp::Unsupported() const {
  return Unimplemented(Name(op_.opcode()), " does not take a dynamic size here\n",
                       "note: pad the operand to its bound, and mask the result");
}

Expr SizedOp::Size(int i, int64_t d) const {
  return sizes_[i][d] != nullptr ? Expr(b_, sizes_[i][d]) : Constant(Bounds(i)[d]);
}

bool SizedOp::IsDynamic(int i, DimSpan dims) const {
  return std::ranges::any_of(dims, [&](int64_t d) { return sizes_[i][d] != nullptr; });
}

Instruction* SizedOp::Smaller(Instruction* x, Instruction* y) const {
  if (x == nullptr || y == nullptr || x == y) return x != nullptr ? x : y;
  return b_.Minimum(x, y);
}

Sizes SizedOp::Common() const {
  Sizes common = sizes_[0];
  for (const Sizes& sizes : sizes_) {
    if (sizes.size() != common.size()) continue;
    for (size_t d = 0; d < common.size(); ++d) common[d] = Smaller(common[d], sizes[d]);
  }
  return common;
}

SizedValue SizedOp::Sized(Instruction* value, const Sizes& sizes) const {
  SizedValue result{value, {}};
  for (size_t i = 0; i < op_.shape().Leaves().size(); ++i) {
    result.sizes.insert(result.sizes.end(), sizes.begin(), sizes.end());
  }
  return result;
}

Expr SizedOp::Inside(DimSpan bounds, DimSpan dims, const Sizes& sizes) const {
  Expr inside(b_, b_.Splat(Shape(ElementType::kPred, bounds), 1));
  for (size_t i = 0; i < dims.size(); ++i) {
    if (sizes[i] == nullptr) continue;
    const Expr index(b_, b_.Iota(Shape(ElementType::kS32, bounds), dims[i]));
    inside = inside & (index < Expr(b_, sizes[i]).Broadcast(bounds));
  }
  return inside;
}

void SizedOp::Mask(int i, Expr inside, Expr filler) {
  op_.set_operand(i, Select(inside, Expr(b_, op_.operand(i)), filler).get());
}

Computation* SizedOp::SkippingReducer() const {
  const Computation& reducer = *op_.callee();
  const size_t count = reducer.parameters().size() / 2;
  Builder b = b_.NewComputation(reducer.name());
  Values arguments;
  std::vector<Expr> counts;
  for (const Instruction* parameter : reducer.parameters()) {
    arguments.push_back(b.Parameter(parameter->shape()));
    if (arguments.size() % count == 0)
      counts.emplace_back(b, b.Parameter(Shape(ElementType::kPred)));
  }
  Values results = Elements(b, Apply(b, reducer, arguments));
  for (size_t k = 0; k < count; ++k) {
    const auto side = [&](size_t i) { return Expr(b, arguments[i]).Convert(results[k]->type()); };
    results[k] =
        Select(counts[1], Select(counts[0], Expr(b, results[k]), side(count + k)), side(k)).get();
  }
  results.push_back((counts[0] | counts[1]).get());
  return b.Finish(b.Tuple(results));
}

Instruction* SizedOp::ReduceInside(Expr inside) {
  // Filled with its identity, a plain reducer stays plain: it is fast, and a narrow sum is widened.
  const int count = op_.operand_count() / 2;
  const std::optional<std::vector<Opcode>> ops = PlainOps(*op_.callee());
  std::vector<long double> identities;
  for (int i = 0; ops && i < count; ++i) {
    if (const auto identity = IdentityOf((*ops)[i], op_.operand(i)->type())) {
      identities.push_back(*identity);
    }
  }
  if (std::ssize(identities) == count) {
    for (int i = 0; i < count; ++i) Mask(i, inside, identities[i]);
    return &op_;
  }
  Values operands(op_.operands().begin(), op_.operands().end());
  operands.insert(operands.begin() + count, inside.get());
  operands.push_back(b_.Scalar(ElementType::kPred, 1));
  return FromLeaves(b_, op_.shape(),
                    Elements(b_, b_.Op(op_.opcode(), operands, op_.attrs(), {SkippingReducer()})));
}

}  // namespace hlojit::lowering
