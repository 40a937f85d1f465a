#include "hlojit/codegen/plan/loops/vector_width.h"

#include <algorithm>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/integers.h"

namespace hlojit {
namespace {

// A loop over taps should use whole cache lines of each.
int64_t RegistersAtOnce(const AccessSummary& summary, double cycles) {
  const auto code = static_cast<double>(summary.code_size);
  if (2 * summary.gathered_lanes > summary.code_size) return 1;
  if (summary.has_tap_loop) {
    return summary.has_light_taps && code <= kLoopLimits.max_light_tap_code ? 8 : 4;
  }
  if (code <= kLoopLimits.min_overlapped_code) return 2;
  if (cycles < kLoopLimits.min_cycles_per_doubled_op * code) return 1;
  const bool overlap_pays = code <= kLoopLimits.max_overlapped_code &&
                            cycles > kLoopLimits.min_cycles_per_overlapped_op * code;
  return overlap_pays ? 4 : 2;
}

}  // namespace

int64_t OverlappingLanes(int64_t extent, int64_t register_lanes, const AccessSummary& summary,
                         double cycles) {
  const int64_t registers = RegistersAtOnce(summary, cycles);
  const int64_t widest = registers * register_lanes;
  if (extent % widest == 0 || extent > 8 * widest) return widest;
  if (extent < register_lanes || (extent < widest && extent % register_lanes == 0)) return extent;
  // Equal steps repeat the fewest elements. One more register may save a whole step.
  const int64_t needed = CeilDiv(extent, register_lanes);
  const auto computed = [&](int64_t trips) { return CeilDiv(needed, trips) * trips; };
  int64_t trips = std::max<int64_t>(CeilDiv(needed, registers), 2);
  if (trips > 2 && registers > 2 && CeilDiv(needed, trips - 1) == registers + 1 &&
      computed(trips - 1) < computed(trips)) {
    --trips;
  }
  return CeilDiv(needed, trips) * register_lanes;
}

int64_t PeriodicLanes(int64_t extent, int64_t register_lanes, int64_t period) {
  if (period == 1 || extent <= register_lanes) return 0;
  if (extent <= kLoopLimits.max_periodic_registers * register_lanes) return extent;
  const auto fill = [&](int64_t lanes) {
    return static_cast<double>(lanes) / static_cast<double>(CeilDiv(lanes, register_lanes));
  };
  int64_t best = 0;
  for (int64_t registers = 2; registers <= kLoopLimits.max_periodic_registers; ++registers) {
    const int64_t lanes = registers * register_lanes / period * period;
    if (lanes > 0 && (best == 0 || fill(lanes) > fill(best))) best = lanes;
  }
  return best;
}

}  // namespace hlojit
