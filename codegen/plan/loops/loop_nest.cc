// Chooses a sweep's loops by pricing a few candidates. For `y[i, j] = x[j, i]` they are:
//
//   scalar loops over i and j
//   vectors along j, each gathered from as many rows of x as it has lanes
//   tiles: load a square of x by rows, turn it in registers, and store it by rows
//
// nest_cost.h prices each, and the tiles win. When vectors win, we also try them several registers
// wide. Last, we pick the loop that threads share, which is the outermost that has enough trips.
#include "hlojit/codegen/plan/loops/loop_nest.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "hlojit/codegen/plan/loops/nest_cost.h"
#include "hlojit/hlo/analysis/sum_order.h"

namespace hlojit {
namespace {

class NestPlanner {
 public:
  NestPlanner(const Sweep& sweep, int vector_bytes)
      : sweep_(sweep),
        register_lanes_(RegisterLanes(sweep.root->parent(), vector_bytes)),
        stack_dim_(StackDim(*sweep.root)) {
    for (int64_t d = 0; d < std::ssize(sweep.domain); ++d) {
      if (sweep.domain[d] > 1 && d > stack_dim_.value_or(-1)) axes_.push_back(d);
    }
  }

  LoopNest PlanLoops(const MachineModel& machine) {
    Consider(Outer(rank()));
    if (sweep_.kind == SweepKind::kScatter) {
      if (const std::optional<int64_t> d = ScatterVectorDim(*sweep_.root)) {
        ConsiderVectors(*d, rank());
      }
    } else {
      // Vectors along the last axes, taken as one; or along those before a short, unrolled end.
      for (size_t last = axes_.size(); last-- > 0;) {
        if (Over(axes_[last] + 1, rank()).extent > kShortAxis) break;
        for (size_t first = last + 1; first-- > 0;) ConsiderVectors(axes_[first], axes_[last] + 1);
        if (sweep_.kind == SweepKind::kPrefix) break;
      }
      if (sweep_.kind != SweepKind::kPrefix && !stack_dim_ &&
          summary_.code_size <= kLoopLimits.max_tiled_code) {
        ConsiderTiles();
      }
    }
    ChooseParallelLoop(machine);
    return best_;
  }

  std::optional<LoopNest> PlanStraightLine() {
    if (Product(sweep_.domain) > kSmallArray || sweep_.kind == SweepKind::kPrefix) {
      return std::nullopt;
    }
    Consider({Unrolled(0, rank())});
    if (!axes_.empty() && sweep_.kind != SweepKind::kScatter) {
      // Only whole registers and their halves: LLVM keeps such arrays in registers reliably.
      for (int64_t first : {axes_.back(), int64_t{0}}) {
        NestLoop row = Over(first, rank());
        row.lanes = row.extent;
        if (row.lanes >= 4 && std::has_single_bit<uint64_t>(row.lanes)) {
          Consider({Unrolled(0, first), row});
        }
      }
    }
    int64_t copies = 1;
    for (const NestLoop& loop : best_.loops) copies *= loop.unroll;
    const bool is_short =
        copies <= (summary_.has_long_taps ? 2 : kLoopLimits.max_straight_line_copies) &&
        summary_.operations <= kLoopLimits.max_straight_line_ops;
    best_.is_straight_line = true;
    return is_short ? std::optional(best_) : std::nullopt;
  }

 private:
  int64_t rank() const { return std::ssize(sweep_.domain); }

  NestLoop Over(int64_t first, int64_t end) const {
    return {first, end, Product(DimSpan(sweep_.domain).subspan(first, end - first))};
  }

  NestLoop Unrolled(int64_t first, int64_t end) const {
    NestLoop loop = Over(first, end);
    loop.unroll = loop.extent;
    return loop;
  }

  // The loops over the dimensions before `end`. A scatter keeps them apart, as only some may be
  // divided among threads.
  std::vector<NestLoop> Outer(int64_t end) const {
    if (stack_dim_ && *stack_dim_ < end) return {Over(0, *stack_dim_), Over(*stack_dim_ + 1, end)};
    if (sweep_.kind != SweepKind::kScatter) return {Over(0, end)};
    std::vector<NestLoop> loops;
    for (int64_t d = 0; d < end; ++d) loops.push_back(Over(d, d + 1));
    return loops;
  }

  void ConsiderVectors(int64_t first, int64_t end) {
    std::vector<NestLoop> loops = Outer(first);
    loops.push_back(Over(first, end));
    loops.push_back(Unrolled(end, rank()));
    NestLoop& vectors = loops[loops.size() - 2];
    vectors.lanes = std::min(vectors.extent, register_lanes_);
    if (!Consider(loops)) return;
    vectors.lanes = Lanes(vectors.extent, RegistersAtOnce());
    const double narrow_cycles = best_.cycles;
    const LoopNest wide = Estimate(loops).first;
    if (wide.cycles <= kLoopLimits.wide_vector_allowance * narrow_cycles) {
      best_ = wide;
      best_.cycles = std::min(wide.cycles, narrow_cycles);
    }
  }

  // How many registers wide a vector may be. A loop over taps should use whole cache lines of each.
  int64_t RegistersAtOnce() const {
    const auto code = static_cast<double>(summary_.code_size);
    if (2 * summary_.gathered_lanes > summary_.code_size) return 1;
    if (summary_.has_tap_loop) {
      return summary_.has_light_taps && code <= kLoopLimits.max_light_tap_code ? 8 : 4;
    }
    const bool overlap_pays = code > kLoopLimits.min_overlapped_code &&
                              code <= kLoopLimits.max_overlapped_code &&
                              best_.cycles > kLoopLimits.min_cycles_per_overlapped_op * code;
    return overlap_pays ? 4 : 2;
  }

  // Whole registers, no more than `registers`, and such that a last step repeats few elements.
  int64_t Lanes(int64_t extent, int64_t registers) const {
    const int64_t widest = registers * register_lanes_;
    if (extent % widest == 0 || extent > 8 * widest) return widest;
    if (extent < register_lanes_ || (extent < widest && extent % register_lanes_ == 0)) {
      return extent;
    }
    const int64_t needed = (extent - 1) / register_lanes_ + 1;
    const int64_t trips = std::max<int64_t>((needed - 1) / registers + 1, 2);
    return ((needed - 1) / trips + 1) * register_lanes_;
  }

  void ConsiderTiles() {
    if (axes_.size() < 2 || sweep_.domain[axes_.back()] < register_lanes_) return;
    for (int64_t d : DimSpan(axes_).first(axes_.size() - 1)) {
      NestLoop tile = Over(d, d + 1);
      tile.is_tile = true;
      tile.unroll = register_lanes_ < 16 && tile.extent > 2 * register_lanes_ ? 2 * register_lanes_
                                                                              : register_lanes_;
      NestLoop vectors = Over(axes_.back(), rank());
      vectors.lanes = register_lanes_;
      if (tile.extent > tile.unroll) {
        Consider({Over(0, d), tile, Over(d + 1, axes_.back()), vectors});
      }
    }
  }

  // Returns whether the nest is the best so far.
  bool Consider(std::vector<NestLoop> loops) {
    auto [nest, summary] = Estimate(std::move(loops));
    if (nest.cycles >= best_.cycles) return false;
    best_ = std::move(nest);
    summary_ = std::move(summary);
    return true;
  }

  std::pair<LoopNest, AccessSummary> Estimate(std::vector<NestLoop> loops) const {
    if (stack_dim_) loops.push_back(Unrolled(*stack_dim_, *stack_dim_ + 1));
    std::erase_if(loops, [](const NestLoop& loop) { return loop.extent == 1; });
    LoopNest nest{.loops = std::move(loops), .register_lanes = register_lanes_};
    AccessSummary summary = EstimateCost(sweep_, nest);
    return {std::move(nest), std::move(summary)};
  }

  // Whether different iterations of `loop` write different elements.
  bool IsIndependent(const NestLoop& loop) {
    if (sweep_.kind != SweepKind::kScatter) return true;
    Point point(rank());
    for (int64_t d : axes_) {
      point[d] = pool_.Variable(sweep_.domain[d], {.loops = d == loop.first_dim ? 1U : 2U});
    }
    const Index& own = point[loop.first_dim];
    return std::ranges::any_of(StepAt(pool_, sweep_, point).destination, [&](const Index& i) {
      return i.FactorOf(own.terms()[0].atom) == 1 && (i - own).dependence().loops == 0;
    });
  }

  void ChooseParallelLoop(const MachineModel& machine) {
    int64_t most_trips = 0;
    for (int i = 0; i < std::ssize(best_.loops); ++i) {
      const int64_t trips = best_.loops[i].extent / best_.loops[i].step();
      if (trips <= most_trips || !IsIndependent(best_.loops[i])) continue;
      best_.parallel = i;
      most_trips = trips;
      if (trips >= machine.many_blocks || best_.cycles < machine.parallel_loop_cycles) return;
    }
  }

  const Sweep& sweep_;
  const int64_t register_lanes_;
  const std::optional<int64_t> stack_dim_;
  DimVector axes_;  // The dimensions of more than one element that vectors may run along.
  IndexPool pool_;
  LoopNest best_{.cycles = INFINITY};
  AccessSummary summary_;  // Of the best nest.
};

}  // namespace

LoopNest PlanLoops(const Sweep& sweep, int vector_bytes, const MachineModel& machine) {
  return NestPlanner(sweep, vector_bytes).PlanLoops(machine);
}

std::optional<LoopNest> PlanStraightLine(const Sweep& sweep, int vector_bytes) {
  return NestPlanner(sweep, vector_bytes).PlanStraightLine();
}

void PlaceInLoop(IndexPool& pool, const NestLoop& loop, DimSpan domain, const Index& position,
                 Point& point) {
  const DimSpan dims = domain.subspan(loop.first_dim, loop.end_dim - loop.first_dim);
  std::ranges::copy(pool.PointAt(position, dims), point.begin() + loop.first_dim);
}

bool IsTransposedRead(const Index& offset, const Atom* tile, int64_t factor) {
  if (offset.FactorOf(tile) != factor || offset.dependence().lanes == 1) return false;
  const bool is_linear =
      ((offset - Index(tile) * factor).dependence().loops & tile->dependence.loops) == 0;
  const std::optional<DimVector> offsets = LaneOffsets(offset);
  return is_linear && offsets && !IsDense(*offsets);
}

}  // namespace hlojit
