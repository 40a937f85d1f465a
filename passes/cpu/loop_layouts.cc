// A loop that goes through an array column by column, as a tridiagonal solver does along one of its
// axes, uses one element of each cache line that it loads. So we transpose the array before the
// loop and back after it, and the loop goes through it row by row.
//
// The new body first turns its state back, and the new state forth again. Those transposes then
// move through the slices and updates until they meet, and `simplify` cancels them.
#include <algorithm>
#include <optional>
#include <vector>

#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/while_view.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Values;

// The distance from a counter's start to its bound; 0 if the loop has no such counter.
long double EstimateTrips(const WhileView& loop) {
  const Instruction& test = *loop.condition().root();
  if (!test.is(kCompare)) return 0;
  const std::optional<int> slot = WhileView::SlotReadBy(*test.operand(0));
  if (!slot || !loop.initial()[*slot]->is(kConstant) || !test.operand(1)->is(kConstant)) return 0;
  return std::abs(test.operand(1)->literal()->Number(0) -
                  loop.initial()[*slot]->literal()->Number(0));
}

// The dimension that `slot` is swept along: the body only reads and writes it in slices that are
// one element thick there, and whole in all other dimensions.
std::optional<int64_t> SweptDimension(const WhileView& loop, int slot) {
  const DimVector& dims = loop.initial()[slot]->dims();
  std::vector<const Instruction*> versions = {loop.next()[slot]};
  while (versions.back()->is(kDynamicUpdateSlice)) versions.push_back(versions.back()->operand(0));
  if (WhileView::SlotReadBy(*versions.back()) != slot) return std::nullopt;
  std::optional<int64_t> swept;
  for (size_t v = 0; v < versions.size(); ++v) {
    for (const auto [user, index] : versions[v]->uses()) {
      if (user == loop.body().root() && index == slot) continue;
      const bool updates = v > 0 && user == versions[v - 1] && index == 0;
      if (!updates && !user->is(kDynamicSlice)) return std::nullopt;
      DimVector slice = updates ? user->operand(1)->dims() : user->dims();
      const int64_t d = std::ranges::mismatch(slice, dims).in1 - slice.begin();
      if (d == std::ssize(dims) || swept.value_or(d) != d) return std::nullopt;
      if (std::exchange(slice[d], dims[d]) != 1 || slice != dims) return std::nullopt;
      swept = d;
    }
  }
  return swept;
}

// The order that makes the slot's slices contiguous; empty if that would not pay.
DimVector BetterOrder(const WhileView& loop, int slot) {
  const DimVector& dims = loop.initial()[slot]->dims();
  const std::optional<int64_t> d = dims.size() > 1 ? SweptDimension(loop, slot) : std::nullopt;
  if (!d || 2 * EstimateTrips(loop) < dims[*d] ||
      Product(DimSpan(dims).first(*d)) < kRewriteLimits.min_contiguous_run ||
      Product(DimSpan(dims).subspan(*d + 1)) >= kRewriteLimits.min_contiguous_run) {
    return {};
  }
  DimVector order = OtherDims(std::ssize(dims), {*d});
  order.insert(order.begin(), *d);
  return order;
}

// slice(transpose(x)) => transpose(slice(x)), and likewise for an update.
Instruction* SinkTranspose(Instruction& op, Builder& b) {
  const bool updates = op.is(kDynamicUpdateSlice);
  if ((!updates && !op.is(kDynamicSlice)) || !op.operand(0)->is(kTranspose)) return nullptr;
  const DimVector& order = DimsOf(*op.operand(0));
  const DimVector back = Inverse(order);
  Instruction* x = op.operand(0)->operand(0);
  Values starts;
  for (const int64_t d : back) starts.push_back(op.operand((updates ? 2 : 1) + d));
  return b.Transpose(updates ? b.DynamicUpdateSlice(x, b.Transpose(op.operand(1), back), starts)
                             : b.DynamicSlice(x, starts, Pick(op.dims(), back)),
                     order);
}

absl::StatusOr<Instruction*> TransposeState(Instruction& op, Builder& b) {
  const std::optional<WhileView> loop = WhileView::Of(op);
  if (!loop) return nullptr;
  std::vector<DimVector> orders;
  for (int slot = 0; slot < loop->slot_count(); ++slot) orders.push_back(BetterOrder(*loop, slot));
  if (std::ranges::all_of(orders, &DimVector::empty)) return nullptr;

  const auto turn = [&](Builder& in, Values slots, bool back) {
    for (size_t i = 0; i < slots.size(); ++i) {
      if (orders[i].empty()) continue;
      slots[i] = in.Transpose(slots[i], back ? Inverse(orders[i]) : orders[i]);
    }
    return slots;
  };
  Instruction* initial = b.Tuple(turn(b, lowering::Elements(b, op.operand(0)), false));
  const auto copy = [&](Builder& in, const Computation& source, InstructionSpan wanted) {
    const Values slots = turn(in, lowering::Elements(in, in.Parameter(initial->shape())), true);
    return LoopCopier(source, slots, in).Copy(wanted);
  };
  Builder test = b.NewComputation(loop->condition().name());
  Builder step = b.NewComputation(loop->body().name());
  Computation* condition =
      test.Finish(copy(test, loop->condition(), {loop->condition().root()})[0]);
  Computation* body =
      step.Finish(step.Tuple(turn(step, copy(step, loop->body(), loop->next()), false)));
  HLOJIT_RETURN_IF_ERROR(RewriteToFixedPoint(*body, {SinkTranspose}).status());
  return b.Tuple(turn(b, lowering::Elements(b, b.While(condition, body, initial)), true));
}

}  // namespace

absl::StatusOr<bool> TransposeLoopState(Module& module) {
  return RewriteOnce(module, {TransposeState});
}

}  // namespace hlojit
