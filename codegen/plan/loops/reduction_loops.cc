#include "hlojit/codegen/plan/loops/reduction_loops.h"

#include <algorithm>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/integers.h"

namespace hlojit {

std::vector<ReductionLoop> PlanReductionLoops(DimSpan taps, int64_t lanes, bool is_float_sum) {
  std::vector<ReductionLoop> loops;
  // How many times the present chain may still be repeated.
  int64_t room = is_float_sum && Product(taps) > kSumBlocks.short_sum * lanes
                     ? kSumBlocks.block_steps
                     : INT64_MAX;
  for (size_t d = taps.size(); d-- > 0; lanes = 1) {
    int64_t stride = lanes;
    do {
      const int64_t all_trips = CeilDiv(taps[d], stride);
      const bool joins_blocks = room < 2 && all_trips > 1;
      if (joins_blocks) room = kSumBlocks.blocks_per_join;
      const int64_t trips = std::clamp<int64_t>(all_trips, 1, room);
      loops.push_back({d, stride, trips * stride, joins_blocks});
      room /= trips;
      stride *= trips;
    } while (stride < taps[d]);
  }
  std::ranges::reverse(loops);
  return loops;
}

}  // namespace hlojit
