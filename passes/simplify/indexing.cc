// Gathers and scatters. Those that amount to a slice or to an update of one become that, and then
// read and write whole vectors.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/passes/lowering/scalar_code.h"
#include "hlojit/passes/lowering/scatters.h"
#include "hlojit/passes/simplify/progressions.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// A shorter row of a scatter's window is not worth a vector.
constexpr int64_t kMinVectorRow = 4;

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

Instruction* GatherOneWindow(Instruction& gather, Builder& b) {
  const auto& [windows, sizes] = gather.attrs<GatherAttrs>();
  Instruction* indices = gather.operand(1);
  if (!HasOneWindow(*indices, windows)) return nullptr;
  const auto starts = WindowStarts(indices, windows, sizes.size(), indices->type(), b);
  return b.Reshape(b.DynamicSlice(gather.operand(0), starts, sizes), gather.dims());
}

// One window becomes a slice, elementwise arithmetic and an update, all of which vectorize.
Instruction* ScatterOneWindow(Instruction& scatter, Builder& b) {
  const IndexedWindows& windows = scatter.attrs<ScatterAttrs>().windows;
  if (!HasOneWindow(*scatter.operand(1), windows)) return nullptr;
  Instruction* x = scatter.operand(0);
  Instruction* updates = scatter.operand(2);
  const int64_t rank = x->shape().rank();
  const DimVector sizes = WindowSizes(scatter);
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

// Windows that stand in a regular grid, wholly inside the operand, and so make up a slice of it.
struct Grid {
  std::vector<SliceDim> ranges;
  // For each dimension in which the slice has several elements, the dimension of the gather's
  // result, or of the scatter's updates, that runs along it.
  DimVector axes;
};

// Component `k` of each index vector, with a step for each dimension of `indices` but the vectors'.
std::optional<Progression> Component(const Instruction& indices, int64_t vector_dim, int64_t k) {
  const bool is_stacked = indices.is(Opcode::kConcatenate) && DimsOf(indices)[0] == vector_dim &&
                          indices.operand_count() == indices.dims()[vector_dim];
  std::optional<Progression> p = AsProgression(is_stacked ? *indices.operand(k) : indices);
  if (p && vector_dim < std::ssize(p->steps)) {
    p->start += k * p->steps[vector_dim];
    p->steps.erase(p->steps.begin() + vector_dim);
  }
  return p;
}

// `all` is the shape of all the windows together.
std::optional<Grid> AsGrid(const Instruction& op, const GatherAttrs& attrs, const Shape& all) {
  const auto& [windows, sizes] = attrs;
  if (!windows.operand_batching.empty()) return std::nullopt;
  const DimVector& dims = op.operand(0)->dims();
  std::vector<SliceDim> ranges;
  for (const int64_t size : sizes) ranges.push_back({0, size});
  DimVector axis_of(dims.size(), -1);
  const DimVector spanned = OtherDims(std::ssize(dims), windows.collapsed_dims);
  for (size_t i = 0; i < spanned.size(); ++i) {
    if (sizes[spanned[i]] > 1) axis_of[spanned[i]] = windows.window_dims[i];
  }
  const DimVector batch = OtherDims(all.rank(), windows.window_dims);
  for (int64_t k = 0; k < std::ssize(windows.index_map); ++k) {
    const std::optional<Progression> p = Component(*op.operand(1), windows.index_vector_dim, k);
    if (!p) return std::nullopt;
    const int64_t d = windows.index_map[k];
    ranges[d] = {p->start, p->start + sizes[d]};
    for (size_t i = 0; i < batch.size(); ++i) {
      const int64_t step = p->steps[i];
      if (step == 0) continue;
      if (step < 0 || axis_of[d] >= 0 || std::ranges::count(axis_of, batch[i]) > 0) {
        return std::nullopt;
      }
      axis_of[d] = batch[i];
      ranges[d] = {p->start, p->start + step * (all.dim(batch[i]) - 1) + 1, step};
    }
    if (ranges[d].start < 0 || ranges[d].limit > dims[d]) return std::nullopt;
  }
  axis_of.erase(std::ranges::remove(axis_of, -1).begin(), axis_of.end());
  return Grid{std::move(ranges), std::move(axis_of)};
}

Instruction* GatherGrid(Instruction& gather, Builder& b) {
  const std::optional<Grid> grid = AsGrid(gather, gather.attrs<GatherAttrs>(), gather.shape());
  if (!grid) return nullptr;
  Instruction* slice = b.Slice(gather.operand(0), grid->ranges);
  return b.Broadcast(b.Reshape(slice, Pick(gather.dims(), grid->axes)), gather.dims(), grid->axes);
}

// Only if the grid has no gaps, and each of its elements gets one update.
Instruction* ScatterGrid(Instruction& scatter, Builder& b) {
  Instruction* x = scatter.operand(0);
  Instruction* updates = scatter.operand(2);
  const std::optional<Grid> grid = AsGrid(scatter, MatchingGather(scatter), updates->shape());
  if (!grid || Product(Pick(updates->dims(), grid->axes)) != Product(updates->dims()) ||
      std::ranges::any_of(grid->ranges, [](const SliceDim& range) { return range.stride > 1; })) {
    return nullptr;
  }
  DimVector order = OtherDims(updates->shape().rank(), grid->axes);
  order.insert(order.end(), grid->axes.begin(), grid->axes.end());
  std::vector<Instruction*> starts;
  for (const SliceDim& range : grid->ranges) {
    starts.push_back(b.Scalar(ElementType::kS64, range.start));
  }
  Instruction* old = b.Slice(x, grid->ranges);
  Instruction* window = b.Reshape(b.Transpose(updates, order), old->dims());
  return b.DynamicUpdateSlice(x, MapScalarCode(b, *scatter.callee(), {old, window}), starts);
}

// Vectors run along the last dimension of the updates, if that is a window's. So the window's part
// of the operand's last dimension goes there. Updates apply in row-major order, but two that differ
// in a dimension which no index shifts never meet, so such a dimension can stand anywhere.
Instruction* MoveWindowRowLast(Instruction& scatter, Builder& b) {
  IndexedWindows windows = scatter.attrs<ScatterAttrs>().windows;
  const DimVector spanned = SpannedDims(scatter);
  const int64_t last = scatter.operand(0)->shape().rank() - 1;
  if (spanned.empty() || spanned.back() != last ||
      std::ranges::count(windows.index_map, last) > 0) {
    return nullptr;
  }
  const DimVector& dims = scatter.operands().back()->dims();
  const int64_t row = windows.window_dims.back();
  if (dims[row] < kMinVectorRow || Product(DimSpan(dims).subspan(row + 1)) == 1) return nullptr;
  DimVector order = OtherDims(std::ssize(dims), {row});
  order.push_back(row);
  windows.window_dims.back() = std::ssize(dims) - 1;
  for (int i = scatter.operand_count() / 2 + 1; i < scatter.operand_count(); ++i) {
    scatter.set_operand(i, b.Transpose(scatter.operand(i), order));
  }
  scatter.set_attrs(ScatterAttrs{windows});
  return &scatter;
}

}  // namespace

Instruction* SimplifyIndexing(Instruction& instruction, Builder& b) {
  if (instruction.is(Opcode::kGather)) {
    Instruction* slice = GatherOneWindow(instruction, b);
    return slice != nullptr ? slice : GatherGrid(instruction, b);
  }
  if (!instruction.is(Opcode::kScatter)) return nullptr;
  if (instruction.shape().is_array() && IsScalarCode(*instruction.callee())) {
    if (Instruction* update = ScatterOneWindow(instruction, b)) return update;
    if (Instruction* update = ScatterGrid(instruction, b)) return update;
  }
  return MoveWindowRowLast(instruction, b);
}

}  // namespace hlojit
