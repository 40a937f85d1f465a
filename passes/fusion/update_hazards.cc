#include "hlojit/passes/fusion/update_hazards.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/analysis/value_facts.h"

namespace hlojit {
namespace {

// The value whose memory `op` shares.
const Instruction* SkipReshapes(const Instruction* op) {
  while (op->is(Opcode::kReshape)) op = op->operand(0);
  return op;
}

bool MayBeFused(const Instruction& op) {
  return IsGenerated(op) && InPlaceOperands(op) == 0 && !AsPrefix(op);
}

}  // namespace

bool TakesSmallPart(const Instruction& op) {
  if (!op.is(Opcode::kSlice) && !op.is(Opcode::kDynamicSlice) && !op.is(Opcode::kGather)) {
    return false;
  }
  const int64_t size = Product(op.operand(0)->dims());
  return size > kSmallArray && Product(op.dims()) <= size / 2;
}

bool MayReadWhatItWrote(const Instruction& update) {
  const auto is_target = [&](const Instruction* op) {
    return std::ranges::count(update.operands().first(InPlaceOperands(update)), SkipReshapes(op),
                              SkipReshapes) > 0;
  };
  IndexPool pool;
  const Sweep sweep = SweepsOf(update)[0];
  const SweepStep step = StepAt(pool, sweep, pool.Variables(sweep.domain));
  absl::flat_hash_set<std::pair<const Instruction*, Point>> seen;
  for (std::vector<Read> pending = step.reads; !pending.empty();) {
    const Read read = std::move(pending.back());
    const Instruction& op = *read.array;
    pending.pop_back();
    if (is_target(&op)) {
      if (!IsOwnElement(sweep, step.destination, read)) return true;
      continue;
    }
    if (!MayBeFused(op) || !seen.emplace(&op, read.point).second) continue;
    if (seen.size() > kFusionLimits.max_members) return true;
    const Point tap = IsAccumulation(op) ? pool.Variables(TapDims(op)) : Point();
    const std::vector<Read> reads = ReadsOf(pool, op, read.point, tap);
    const bool is_taken_first = TakesSmallPart(op) && is_target(op.operand(0));
    pending.insert(pending.end(), reads.begin() + (is_taken_first ? 1 : 0), reads.end());
  }
  return false;
}

}  // namespace hlojit
