#include "hlojit/codegen/plan/loops/reduction_loops.h"

#include <algorithm>

#include "hlojit/hlo/integers.h"

namespace hlojit {
namespace {

// A chain of up to so many additions is left whole.
constexpr int64_t kShortSum = 64;
// Long enough that starting and joining a block costs a few percent of summing it.
constexpr int64_t kBlockSteps = 32;
constexpr int64_t kBlocksPerJoin = 8;

}  // namespace

std::vector<ReductionLoop> PlanReductionLoops(DimSpan taps, int64_t lanes, bool is_float_sum) {
  std::vector<ReductionLoop> loops;
  // How many times the present chain may still be repeated.
  int64_t room = is_float_sum && Product(taps) > kShortSum * lanes ? kBlockSteps : INT64_MAX;
  for (size_t d = taps.size(); d-- > 0; lanes = 1) {
    int64_t stride = lanes;
    do {
      const int64_t all_trips = CeilDiv(taps[d], stride);
      const bool joins_blocks = room < 2 && all_trips > 1;
      if (joins_blocks) room = kBlocksPerJoin;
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
