// Broadcasts, reshapes, transposes and concatenations. Chains of them become one, and a broadcast
// moves towards its users, so that work is done on the smaller array. Adding dimensions of size 1
// counts as a broadcast, which keeps a row's statistics in the shape of the reduce that made them.
#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

int64_t PositionOf(DimSpan values, int64_t value) {
  return std::ranges::find(values, value) - values.begin();
}

// Whether the dimensions in `order` that hold more than one element ascend.
bool KeepsElementOrder(DimSpan order, DimSpan sizes) {
  DimVector significant;
  for (const int64_t d : order) {
    if (sizes[d] != 1) significant.push_back(d);
  }
  return std::ranges::is_sorted(significant);
}

Instruction* SimplifyBroadcast(Instruction& broadcast, Builder& b) {
  Instruction* x = broadcast.operand(0);
  const DimVector& mapping = DimsOf(broadcast);
  if (const std::optional<BroadcastView> inner = AsBroadcast(*x)) {
    return b.Broadcast(inner->source, broadcast.dims(), Pick(mapping, inner->mapping));
  }
  if (x->is(Opcode::kIota)) return b.Iota(broadcast.shape(), mapping[x->attrs<IotaAttrs>().dim]);
  if (x->shape().rank() == broadcast.shape().rank()) return b.Transpose(x, Inverse(mapping));
  const bool copies_nothing = x->shape().element_count() == broadcast.shape().element_count();
  if (copies_nothing && !x->shape().is_scalar() && KeepsElementOrder(mapping, broadcast.dims())) {
    return b.Reshape(x, broadcast.dims());
  }
  return nullptr;
}

// A reshape regroups runs of dimensions into other runs with the same number of elements. Returns
// the dimensions of `to` that come from those `marked` in `from`, unless a run is only part marked.
// Dimensions of size 1 are in no run.
std::optional<DimVector> Regroup(DimSpan from, DimSpan marked, DimSpan to) {
  DimVector result;
  size_t i = 0;
  int64_t from_count = 1;
  int64_t to_count = 1;
  bool run_is_marked = false;
  for (size_t j = 0; j < to.size(); ++j) {
    if (to[j] == 1) continue;
    bool starts_run = from_count == to_count;
    to_count *= to[j];
    for (; from_count < to_count; from_count *= from[i++]) {
      if (from[i] == 1) continue;
      const bool is_marked = PositionOf(marked, i) < marked.size();
      if (!starts_run && is_marked != run_is_marked) return std::nullopt;
      run_is_marked = is_marked;
      starts_run = false;
    }
    if (run_is_marked) result.push_back(j);
  }
  return result;
}

Instruction* SimplifyReshape(Instruction& reshape, Builder& b) {
  Instruction* x = reshape.operand(0);
  const DimVector& dims = reshape.dims();
  if (x->dims() == dims) return x;
  if (x->shape().is_scalar()) return b.Broadcast(x, dims);
  if (x->is(Opcode::kReshape)) return b.Reshape(x->operand(0), dims);
  if (x->is(Opcode::kIota)) {
    const std::optional<DimVector> along = Regroup(x->dims(), {x->attrs<IotaAttrs>().dim}, dims);
    return along && along->size() == 1 ? b.Iota(reshape.shape(), along->front()) : nullptr;
  }
  if (!x->is(Opcode::kBroadcast) || !KeepsElementOrder(DimsOf(*x), x->dims())) return nullptr;
  const std::optional<DimVector> mapping = Regroup(x->dims(), DimsOf(*x), dims);
  if (!mapping) return nullptr;
  return b.Broadcast(b.Reshape(x->operand(0), Pick(dims, *mapping)), dims, *mapping);
}

Instruction* SimplifyTranspose(Instruction& transpose, Builder& b) {
  Instruction* x = transpose.operand(0);
  const DimVector& permutation = DimsOf(transpose);
  if (KeepsElementOrder(permutation, x->dims())) return b.Reshape(x, transpose.dims());
  if (x->is(Opcode::kTranspose)) return b.Transpose(x->operand(0), Pick(DimsOf(*x), permutation));
  if (x->is(Opcode::kIota)) {
    return b.Iota(transpose.shape(), PositionOf(permutation, x->attrs<IotaAttrs>().dim));
  }
  if (x->is(Opcode::kConcatenate) && x->uses().size() == 1 &&
      std::ranges::all_of(x->operands(), [&](const Instruction* piece) {
        return KeepsElementOrder(permutation, piece->dims());
      })) {
    std::vector<Instruction*> pieces;
    for (Instruction* piece : x->operands()) {
      pieces.push_back(b.Reshape(piece, Pick(piece->dims(), permutation)));
    }
    return b.Concatenate(pieces, PositionOf(permutation, DimsOf(*x)[0]));
  }
  if (!x->is(Opcode::kBroadcast)) return nullptr;
  return b.Broadcast(x->operand(0), transpose.dims(), Pick(Inverse(permutation), DimsOf(*x)));
}

// concatenate(concatenate(a, b), c) => concatenate(a, b, c). The outermost takes in all below it at
// once, since one level at a time would be quadratic.
Instruction* FlattenConcatenate(Instruction& outer, Builder& b) {
  const auto joins_its_user = [&](const Instruction* x) {
    if (!x->is(Opcode::kConcatenate) || x->uses().size() != 1 || x == x->parent().root())
      return false;
    const Instruction& user = *x->uses()[0].user;
    return user.is(Opcode::kConcatenate) && DimsOf(user) == DimsOf(*x);
  };
  if (joins_its_user(&outer) || std::ranges::none_of(outer.operands(), joins_its_user))
    return nullptr;
  std::vector<Instruction*> pieces;
  for (std::vector stack(outer.operands().rbegin(), outer.operands().rend()); !stack.empty();) {
    Instruction* x = stack.back();
    stack.pop_back();
    if (joins_its_user(x)) {
      stack.insert(stack.end(), x->operands().rbegin(), x->operands().rend());
    } else {
      pieces.push_back(x);
    }
  }
  return b.Concatenate(pieces, DimsOf(outer)[0]);
}

// op(broadcast(x), broadcast(y)) => broadcast(op(x, y)), if one source spans all the others.
Instruction* SinkBroadcasts(Instruction& op, Builder& b) {
  absl::InlinedVector<BroadcastView, 3> views;
  for (const Instruction* operand : op.operands()) {
    std::optional<BroadcastView> view = AsBroadcast(*operand);
    if (!view || operand->dims() != op.dims()) return nullptr;
    views.push_back(*std::move(view));
  }
  const BroadcastView widest =
      std::ranges::max(views, {}, [](const BroadcastView& view) { return view.mapping.size(); });
  for (BroadcastView& view : views) {
    for (int64_t& d : view.mapping) {
      d = PositionOf(widest.mapping, d);
      if (d == widest.mapping.size()) return nullptr;
    }
  }
  const DimVector& dims = widest.source->dims();
  std::vector<Instruction*> operands;
  for (const auto& [source, mapping] : views)
    operands.push_back(b.Broadcast(source, dims, mapping));
  Instruction* small = b.OpWithShape(op.opcode(), op.shape().WithDims(dims), operands, op.attrs());
  return b.Broadcast(small, op.dims(), widest.mapping);
}

}  // namespace

std::optional<BroadcastView> AsBroadcast(const Instruction& instruction) {
  if (instruction.is(Opcode::kBroadcast)) {
    return BroadcastView{instruction.operand(0), DimsOf(instruction)};
  }
  if (!instruction.is(Opcode::kReshape)) return std::nullopt;
  BroadcastView view{instruction.operand(0), {}};
  const DimVector& from = view.source->dims();
  // The sizes multiply to the same count, so whatever is skipped is 1.
  for (int64_t d = 0; d < instruction.shape().rank() && view.mapping.size() < from.size(); ++d) {
    if (instruction.dims()[d] == from[view.mapping.size()]) view.mapping.push_back(d);
  }
  if (view.mapping.size() < from.size()) return std::nullopt;
  return view;
}

Instruction* SimplifyViews(Instruction& instruction, Builder& b) {
  switch (instruction.opcode()) {
    case Opcode::kBroadcast:
      return SimplifyBroadcast(instruction, b);
    case Opcode::kReshape:
      return SimplifyReshape(instruction, b);
    case Opcode::kTranspose:
      return SimplifyTranspose(instruction, b);
    case Opcode::kConcatenate:
      return FlattenConcatenate(instruction, b);
    case Opcode::kIota:
      return instruction.dims()[instruction.attrs<IotaAttrs>().dim] == 1
                 ? b.Splat(instruction.shape(), 0)
                 : nullptr;
    default:
      return instruction.has(kElementwise) || instruction.is(Opcode::kBitcastConvert)
                 ? SinkBroadcasts(instruction, b)
                 : nullptr;
  }
}

}  // namespace hlojit
