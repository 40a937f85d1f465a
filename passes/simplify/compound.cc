#include <algorithm>
#include <vector>

#include "hlojit/hlo/match.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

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

// Whether there is just one index vector, as when a slice is written as a gather or a scatter.
bool HasOneWindow(const Instruction& indices, const IndexedWindows& windows) {
  return indices.shape().element_count() == windows.index_map.size() &&
         windows.operand_batching.empty();
}

// That window's start along each of `rank` dimensions, as scalars of `type`.
std::vector<Instruction*> WindowStarts(Instruction* indices, const IndexedWindows& windows,
                                       int64_t rank, ElementType type, Builder& b) {
  std::vector<Instruction*> starts(rank, b.Scalar(type, 0));
  Instruction* vector = b.Reshape(indices, {indices->shape().element_count()});
  for (int64_t i = 0; i < windows.index_map.size(); ++i) {
    starts[windows.index_map[i]] =
        b.Convert(b.Reshape(b.SliceInDim(vector, 0, i, i + 1), {}), type);
  }
  return starts;
}

Instruction* SimplifyGather(Instruction& gather, Builder& b) {
  const auto& [windows, sizes] = gather.attrs<GatherAttrs>();
  Instruction* indices = gather.operand(1);
  if (!HasOneWindow(*indices, windows)) return nullptr;
  const auto starts = WindowStarts(indices, windows, sizes.size(), indices->type(), b);
  return b.Reshape(b.DynamicSlice(gather.operand(0), starts, sizes), gather.dims());
}

// One window becomes a slice, elementwise arithmetic and an update, all of which vectorize.
Instruction* SimplifyScatter(Instruction& scatter, Builder& b) {
  const IndexedWindows& windows = scatter.attrs<ScatterAttrs>().windows;
  if (scatter.shape().is_tuple() || !HasOneWindow(*scatter.operand(1), windows) ||
      !IsScalarCode(*scatter.callee())) {
    return nullptr;
  }
  Instruction* x = scatter.operand(0);
  Instruction* updates = scatter.operand(2);
  const int64_t rank = x->shape().rank();
  DimVector sizes(rank, 1);
  const DimVector spanned = OtherDims(rank, windows.collapsed_dims);
  for (size_t i = 0; i < spanned.size(); ++i) {
    sizes[spanned[i]] = updates->dims()[windows.window_dims[i]];
  }
  // As u64, a negative start is past the end too.
  const auto starts = WindowStarts(scatter.operand(1), windows, rank, ElementType::kS64, b);
  Instruction* fits = b.Scalar(ElementType::kPred, 1);
  for (const int64_t d : windows.index_map) {
    fits = b.And(fits, b.Compare(Direction::kLe, b.Convert(starts[d], ElementType::kU64),
                                 b.Scalar(ElementType::kU64, x->dims()[d] - sizes[d])));
  }
  Instruction* old = b.DynamicSlice(x, starts, sizes);
  Instruction* combined = MapScalarCode(b, *scatter.callee(), {old, b.Reshape(updates, sizes)});
  return b.DynamicUpdateSlice(x, b.Select(b.Broadcast(fits, sizes), combined, old), starts);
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
    case Opcode::kGather:
      return SimplifyGather(instruction, b);
    case Opcode::kScatter:
      return SimplifyScatter(instruction, b);
    case Opcode::kDot:
    case Opcode::kConvolution:
      return ReadNarrowOperands(instruction);
    case Opcode::kConditional:
      return InlineKnownBranch(instruction, b);
    default:
      return nullptr;
  }
}

}  // namespace hlojit
