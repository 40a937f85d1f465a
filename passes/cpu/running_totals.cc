// The back end computes a reduce-window in linear time if it has the form of a cumulative sum; see
// AsPrefix. Any other window that always reaches the same end of a dimension gives some of the same
// totals. With T the running total of x, and i the initial value:
//
//   x = [a, b, c], window of 3, padded by 3 and -1      [i, T0, T1]        an exclusive sum
//   x = [a, b, c], window of 5, padded by 3 and 2       [T1, T2, T2, T2]
#include <algorithm>
#include <optional>

#include "hlojit/hlo/analysis/index_maps.h"
#include "hlojit/hlo/analysis/monoids.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

using lowering::Values;

// Element j is the total of the window whose moving edge is at `first` + j * `stride`. Past one end
// of the dimension such a window is empty, and past the other it holds everything.
Instruction* TotalsAt(Builder& b, Instruction* totals, Instruction* initial, Prefix prefix,
                      int64_t first, int64_t count, int64_t stride) {
  const int64_t d = prefix.dim;
  const int64_t length = totals->dims()[d];
  const auto outside = [&](int64_t size, bool is_empty) {
    DimVector dims = totals->dims();
    dims[d] = size;
    if (is_empty) return b.Broadcast(initial, dims);
    const int64_t end = prefix.reversed ? 0 : length - 1;
    const DimVector others = OtherDims(std::ssize(dims), {d});
    return b.Broadcast(b.Reshape(b.SliceInDim(totals, d, end, end + 1), Pick(dims, others)), dims,
                       others);
  };
  // The first `before` positions are below 0, and those from `end` on are past the last element.
  const auto count_below = [&](int64_t limit) {
    return std::min(CeilDiv(std::max<int64_t>(limit - first, 0), stride), count);
  };
  const int64_t before = count_below(0);
  const int64_t end = count_below(length);
  Values pieces;
  if (before > 0) pieces.push_back(outside(before, /*is_empty=*/!prefix.reversed));
  if (before < end) {
    std::vector<SliceDim> ranges;
    for (int64_t size : totals->dims()) ranges.push_back({0, size});
    ranges[d] = {first + before * stride, first + (end - 1) * stride + 1, stride};
    pieces.push_back(b.Slice(totals, std::move(ranges)));
  }
  if (end < count) pieces.push_back(outside(count - end, /*is_empty=*/prefix.reversed));
  return b.Concatenate(pieces, d);
}

Instruction* UseRunningTotal(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kReduceWindow) || AsPrefix(op)) return nullptr;
  const std::optional<Prefix> prefix =
      RunningDimension(op.attrs<WindowAttrs>().window, op.operand(0)->dims(), ResultDims(op));
  if (!prefix) return nullptr;
  const size_t count = op.operand_count() / 2;
  const InstructionSpan initial = op.operands().last(count);
  const auto over = [&](Window window, Values inputs, InstructionSpan from) {
    inputs.insert(inputs.end(), from.begin(), from.end());
    return b.Op(op.opcode(), inputs, WindowAttrs{std::move(window)}, op.callees());
  };

  // The window's other dimensions go first, which regroups the taps and changes their order.
  Window others = op.attrs<WindowAttrs>().window;
  const WindowDim w = std::exchange(others[prefix->dim], {});
  Values inputs(op.operands().begin(), op.operands().begin() + count);
  if (others != Window(others.size())) {
    const std::optional<Monoid> monoid = AsMonoid(*op.callee());
    if (!monoid) return nullptr;
    Values identities;
    for (const Literal& identity : monoid->identities) identities.push_back(b.Constant(identity));
    inputs = lowering::Elements(b, over(others, inputs, identities));
  }

  const int64_t length = inputs[0]->dims()[prefix->dim];
  Window running(others.size());
  running[prefix->dim].size = length;
  (prefix->reversed ? running[prefix->dim].pad_high : running[prefix->dim].pad_low) = length - 1;
  Values results = lowering::Elements(b, over(running, inputs, initial));
  const int64_t first = (prefix->reversed ? 0 : w.size - 1) - w.pad_low;
  for (size_t i = 0; i < count; ++i) {
    results[i] =
        TotalsAt(b, results[i], initial[i], *prefix, first, ResultDims(op)[prefix->dim], w.stride);
  }
  return op.shape().is_tuple() ? b.Tuple(results) : results[0];
}

}  // namespace

absl::StatusOr<bool> FindRunningTotals(Module& module) {
  return RewriteToFixedPoint(module, {UseRunningTotal, SkipTuple});
}

}  // namespace hlojit
