// In x @ (convert(w) * scale), the widened weights are several times the size of w. Storing them,
// only for the routine to pack them again, takes longer than multiplying them by a few rows.
//
// So we cut them from [depth, columns] into [panels, depth, 64], which is the order in which tiles
// read. The loop that widens them then does the packing too, and shares a kernel with the dot: each
// panel is made, used and dropped while it is in the cache. That loop is ordinary generated code,
// so any way of dequantizing works, and rounds as it is written.
#include <algorithm>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/passes/cpu/dots.h"

namespace hlojit {
namespace {

// Each panel goes to one thread, with all the rows. The more rows there are, the less of the time
// widening takes, and the more it matters that the panels divide evenly.
constexpr int64_t kMinPanels = 4;
constexpr int64_t kMaxRowsPerPanel = 8;
// Dequantizing takes a few ops. This bounds the search for its start.
constexpr int kMaxSteps = 8;

// Whether `value` is widened from an array of 8 bits or fewer, for one user alone.
bool IsDequantized(const Instruction& value, int steps = kMaxSteps) {
  const bool keeps_order = value.has(kElementwise) || value.is(Opcode::kReshape);
  if (steps == 0 || !keeps_order || value.uses().size() > 1) return false;
  return absl::c_any_of(value.operands(), [&](const Instruction* operand) {
    if (BitWidth(operand->type()) > 8) return IsDequantized(*operand, steps - 1);
    return value.is(Opcode::kConvert) && BitWidth(value.type()) > 8 &&
           operand->type() != ElementType::kPred;
  });
}

// One row uses each weight once. As a reduction, the product keeps them in registers.
Instruction* MultiplyVector(Instruction* x, Instruction* weights, ElementType type, Builder& b) {
  x = b.Broadcast(b.Reshape(x, {weights->dims()[0]}), weights->dims(), {0});
  return b.Reduce(b.Multiply(b.Convert(x, type), b.Convert(weights, type)), b.Scalar(type, 0), {0},
                  b.Reducer(Opcode::kAdd, type));
}

// A gather clamps its starts, so the last panel moves back to end with the columns.
Instruction* CutIntoPanels(Instruction* weights, int64_t panels, Builder& b) {
  Instruction* starts = b.Multiply(b.Iota(Shape(ElementType::kS64, {panels}), 0), kPanelWidth);
  return b.Gather(weights, starts,
                  {.windows = {.window_dims = {1, 2}, .index_map = {1}, .index_vector_dim = 1},
                   .slice_sizes = {weights->dims()[0], kPanelWidth}});
}

}  // namespace

Instruction* DequantizeInsideDot(Instruction& dot, Builder& b) {
  if (!dot.is(Opcode::kDot) || !IsLibraryCall(dot)) return nullptr;
  DotAttrs attrs = dot.attrs<DotAttrs>();
  Instruction* x = dot.operand(0);
  Instruction* weights = dot.operand(1);
  if (!attrs.rhs_batch.empty() || attrs.rhs_contracting != DimVector{0}) return nullptr;
  const int64_t depth = weights->shape().dim(0);
  const int64_t columns = weights->shape().element_count() / depth;
  const int64_t rows = x->shape().element_count() / depth;
  const int64_t panels = CeilDiv(columns, kPanelWidth);
  const int64_t max_rows = std::min(kMaxRowsByPanels, kMaxRowsPerPanel * panels);
  if (panels < kMinPanels || rows > max_rows || !IsDequantized(*weights)) return nullptr;
  weights = b.Reshape(weights, {depth, columns});
  if (rows == 1) return b.Reshape(MultiplyVector(x, weights, dot.type(), b), dot.dims());

  DimVector dims = Pick(x->dims(), OtherDims(x->shape().rank(), attrs.lhs_contracting));
  dims.insert(dims.end(), {panels, kPanelWidth});
  attrs.rhs_contracting = {1};
  Instruction* sums = b.OpWithShape(Opcode::kDot, dot.shape().WithDims(dims),
                                    {x, CutIntoPanels(weights, panels, b)}, attrs);
  const int64_t width = panels * kPanelWidth;
  sums = b.Reshape(sums, {rows, width});
  if (const int64_t rest = columns % kPanelWidth; rest != 0) {
    sums = b.Concatenate(
        {b.SliceInDim(sums, 1, 0, columns - rest), b.SliceInDim(sums, 1, width - rest, width)}, 1);
  }
  return b.Reshape(sums, dot.dims());
}

}  // namespace hlojit
