#include "hlojit/passes/lowering/select_and_scatter.h"

#include <algorithm>
#include <vector>

#include "hlojit/hlo/analysis/index_maps.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit::lowering {
namespace {

constexpr int kNowhere = -1;  // The position that a window of only padding chooses.

// Keeps the value and the position chosen so far, unless `select` prefers the next one.
Computation* Chooser(const Builder& outer, const Computation& select, ElementType type,
                     ElementType index_type, bool has_mask) {
  Builder b = outer.NewComputation("choose");
  const Expr chosen(b, b.Parameter(Shape(type)));
  const Expr chosen_at(b, b.Parameter(Shape(index_type)));
  const Expr next(b, b.Parameter(Shape(type)));
  const Expr next_at(b, b.Parameter(Shape(index_type)));
  const Expr prefers_chosen(b, Apply(b, select, {chosen.get(), next.get()}));
  Expr keeps = (chosen_at != kNowhere) & prefers_chosen;
  if (has_mask) keeps = keeps | (next_at == kNowhere);
  return b.Finish(
      b.Tuple({Select(keeps, chosen, next).get(), Select(keeps, chosen_at, next_at).get()}));
}

bool TilesWithoutOverlap(const WindowDim& dim) {
  return dim.base_dilation == 1 && (dim.size - 1) * dim.window_dilation < dim.stride;
}

// Repeats each window's element over the stride of operand positions that the window begins.
Instruction* Spread(Builder& b, Instruction* per_window, Instruction* filler, const Window& window,
                    DimSpan operand_dims) {
  DimVector split, mapping, merged;
  std::vector<PadDim> edges;
  for (size_t d = 0; d < window.size(); ++d) {
    mapping.push_back(split.size());
    split.push_back(per_window->shape().dim(d));
    if (window[d].stride > 1) split.push_back(window[d].stride);
    merged.push_back(per_window->shape().dim(d) * window[d].stride);
    edges.push_back({-window[d].pad_low, operand_dims[d] + window[d].pad_low - merged[d]});
  }
  Instruction* spread = b.Reshape(b.Broadcast(per_window, split, mapping), merged);
  const bool fits = std::ranges::all_of(edges, [](const PadDim& edge) { return edge == PadDim{}; });
  return fits ? spread : b.Pad(spread, filler, edges);
}

}  // namespace

Instruction* ExpandSelectAndScatter(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kSelectAndScatter)) return nullptr;
  return ExpandMaskedSelectAndScatter(op, b, nullptr, nullptr);
}

Instruction* ExpandMaskedSelectAndScatter(Instruction& op, Builder& b, Instruction* elements,
                                          Instruction* windows) {
  const Window& window = op.attrs<WindowAttrs>().window;
  const DimVector& dims = op.dims();
  const int64_t count = op.shape().element_count();
  Instruction* operand = op.operand(0);
  Instruction* source = op.operand(1);
  Instruction* initial = op.operand(2);
  const Expr background = Expr(b, initial).Convert(op.type()).Broadcast(dims);
  if (count == 0 || source->shape().element_count() == 0) return background.get();

  const Expr positions = Positions(b, dims, IndexType(count));
  Instruction* nowhere = b.Scalar(positions->type(), kNowhere);
  const auto only = [&](Instruction* mask, Instruction* of) {
    return mask != nullptr ? Select(Expr(b, mask), Expr(b, of), kNowhere).get() : of;
  };
  Instruction* zero = b.Scalar(operand->type(), 0);
  Instruction* candidates = only(elements, positions.get());
  // `select` need not be associative, so its taps must not be grouped as a running total's are.
  // Without padding, a window is none.
  Window taps = window;
  const bool would_run = RunningDimension(window, dims, source->dims()).has_value();
  if (would_run) {
    std::vector<PadDim> padding;
    for (WindowDim& w : taps) {
      padding.push_back({std::exchange(w.pad_low, 0), std::exchange(w.pad_high, 0),
                         std::exchange(w.base_dilation, 1) - 1});
    }
    operand = b.Pad(operand, zero, padding);
    candidates = b.Pad(candidates, nowhere, padding);
  }
  const bool has_mask = elements != nullptr || would_run;
  Instruction* choices =
      b.Op(Opcode::kReduceWindow, {operand, candidates, zero, nowhere}, WindowAttrs{taps},
           {Chooser(b, *op.callee(0), operand->type(), positions->type(), has_mask)});
  Instruction* chosen = only(windows, b.GetTupleElement(choices, 1));

  if (std::ranges::all_of(window, TilesWithoutOverlap)) {
    Instruction* spread = Spread(b, source, b.Scalar(source->type(), 0), window, dims);
    const Expr combined(b, b.Op(Opcode::kMap, {background.get(), spread}, {}, {op.callee(1)}));
    const Expr is_chosen = Expr(b, Spread(b, chosen, nowhere, window, dims)) == positions;
    return Select(is_chosen, combined.Convert(op.type()), background).get();
  }
  const IndexedWindows singly{
      .collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = chosen->shape().rank()};
  Instruction* flat = b.Op(Opcode::kScatter, {background.Reshape({count}).get(), chosen, source},
                           ScatterAttrs{singly}, {op.callee(1)});
  return b.Reshape(b.Convert(flat, op.type()), dims);
}

}  // namespace hlojit::lowering
