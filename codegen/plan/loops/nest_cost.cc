#include "hlojit/codegen/plan/loops/nest_cost.h"

#include <algorithm>
#include <numeric>

#include "hlojit/hlo/analysis/sum_order.h"

namespace hlojit {
namespace {

constexpr int64_t kShufflesPerTiledLoad = 4;

int64_t Registers(int64_t lanes, const LoopNest& nest) {
  return (lanes - 1) / nest.register_lanes + 1;
}

// With `has_neighbours`, the elements between the lanes are used by the same step.
double LoadCycles(const Index& offset, int64_t element_bytes, const LoopNest& nest,
                  bool has_neighbours) {
  const Dependence dependence = offset.dependence();
  const int64_t lanes = dependence.lanes;
  const double address =
      kLoopCycles.address_division *
      std::ranges::count_if(offset.terms(), [&](const Index::Term& term) {
        return term.atom->divisor != 0 && term.atom->dependence.executions == dependence.executions;
      });
  const std::optional<DimVector> offsets = LaneOffsets(offset);
  if (!offsets) return address + kLoopCycles.gathered_lane * lanes;
  const auto [low, high] = std::ranges::minmax(*offsets);
  if (!IsDense(*offsets)) {
    return address + lanes * ((high - low) * element_bytes >= kLoopCycles.cache_line_bytes * lanes
                                  ? kLoopCycles.far_lane
                                  : kLoopCycles.near_lane);
  }
  const double each = *offsets == Sequence(lanes)            ? kLoopCycles.plain_register
                      : has_neighbours || high - low < lanes ? kLoopCycles.shuffled_register
                                                             : kLoopCycles.reread_register;
  return address + each * Registers(std::max(high - low + 1, lanes), nest);
}

double StoreCycles(const Index& offset, const LoopNest& nest) {
  const int64_t lanes = offset.dependence().lanes;
  const bool is_interleaved = lanes > 1 && !nest.loops.empty() && nest.loops.back().unroll > 1;
  return kLoopCycles.loads_per_store * (is_interleaved
                                            ? kLoopCycles.shuffled_register * Registers(lanes, nest)
                                            : LoadCycles(offset, sizeof(float), nest, false));
}

}  // namespace

AccessSummary EstimateCost(const Sweep& sweep, LoopNest& nest) {
  IndexPool pool;
  Point point(sweep.domain.size());
  Dependence nesting{.loops = 1};
  const Atom* tile = nullptr;
  const Atom* unrolled = nullptr;  // The variable of the last loop that is unrolled whole.
  int64_t copies = 1;
  nest.cycles = 0;
  // An unrolled loop is surveyed as a loop, which does the same work.
  for (const NestLoop& loop : nest.loops) {
    const int64_t trips = (loop.extent - 1) / loop.lanes + 1;
    nesting.executions *= trips;
    if (loop.extent > loop.step()) nest.cycles += nesting.executions / loop.unroll;
    const int64_t alignment = loop.has_tail ? loop.lanes : std::gcd(loop.extent, loop.lanes);
    const Index start =
        pool.Variable((loop.extent - loop.lanes) / alignment + 1, nesting) * alignment;
    PlaceInLoop(pool, loop, sweep.domain, start + pool.Lane(loop.lanes), point);
    if (loop.is_tile) tile = start.terms()[0].atom;
    if (loop.unroll == loop.extent) unrolled = start.terms()[0].atom;
    const int64_t tail = loop.has_tail ? Registers(loop.extent % loop.lanes, nest) : 0;
    copies *= loop.unroll * (Registers(loop.lanes, nest) + tail);
    nesting.loops <<= 1;
  }
  AccessSummary summary = SummarizeAccesses(pool, sweep, point, nest.register_lanes);
  nest.cycles += summary.compute_cycles +
                 summary.store.dependence().executions * StoreCycles(summary.store, nest);
  int64_t code_size = summary.code_size;
  for (const Access& load : summary.loads) {
    const bool has_neighbours =
        load.is_unrolled_tap || (unrolled != nullptr && load.offset.FactorOf(unrolled) == 1);
    const bool is_tiled =
        load.is_inside &&
        ((tile != nullptr && IsTransposedRead(load.offset, tile, 1)) ||
         (has_neighbours && ShortRowOf(load.offset, Product(load.array->dims()))));
    if (is_tiled) code_size -= nest.register_lanes - kShufflesPerTiledLoad;
    nest.cycles +=
        load.executions *
        (is_tiled
             ? kLoopCycles.transposed_register * Registers(load.offset.dependence().lanes, nest)
             : LoadCycles(load.offset, ByteWidth(load.array->type()), nest, has_neighbours));
  }
  nest.code_size = code_size * copies;
  // These are indices of the pool, which ends here.
  summary.loads.clear();
  summary.destination.clear();
  summary.store = 0;
  return summary;
}

}  // namespace hlojit
