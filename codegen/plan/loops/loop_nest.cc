// Chooses a sweep's loops by pricing a few candidates. For `y[i, j] = x[j, i]` they are:
//
//   scalar loops over i and j
//   vectors along j, each gathered from as many rows of x as it has lanes
//   tiles: load a square of x by rows, turn it in registers, and store it by rows
//
// nest_cost.h prices each, and the tiles win. Vectors are also tried in the widths of
// vector_width.h. Last, parallel_loop.h decides how threads share the winner.
#include "hlojit/codegen/plan/loops/loop_nest.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "hlojit/codegen/plan/loops/nest_cost.h"
#include "hlojit/codegen/plan/loops/parallel_loop.h"
#include "hlojit/codegen/plan/loops/vector_width.h"
#include "hlojit/hlo/analysis/sum_order.h"

namespace hlojit {
namespace {

int64_t PowerOfTwoWithin(int64_t n) { return static_cast<int64_t>(std::bit_floor<uint64_t>(n)); }

struct Candidate {
  LoopNest nest;
  AccessSummary summary;
  double price = INFINITY;  // Its cycles, marked up for the time that its code takes to compile.
};

class NestPlanner {
 public:
  NestPlanner(const Sweep& sweep, int vector_bytes)
      : sweep_(sweep),
        register_lanes_(RegisterLanes(sweep.root->parent(), vector_bytes)),
        stack_dim_(StackDim(*sweep.root)) {
    for (int64_t d = 0; d < std::ssize(sweep.domain); ++d) {
      if (sweep.domain[d] > 1 && d > stack_dim_.value_or(-1)) axes_.push_back(d);
    }
    if (stack_dim_) innermost_ = Unrolled(*stack_dim_, *stack_dim_ + 1);
  }

  LoopNest PlanLoops(const MachineModel& machine) {
    Consider(Estimate(Outer(rank())));
    if (sweep_.kind == SweepKind::kScatter) {
      if (const std::optional<int64_t> d = ScatterVectorDim(*sweep_.root)) {
        ConsiderVectors(*d, rank());
      }
    } else {
      ConsiderVectorsAfter(-1);
      if (sweep_.kind != SweepKind::kPrefix && !stack_dim_) {
        if (reads_far_apart_) ConsiderTiles();
        ConsiderSplittingRows();
        ConsiderOtherInnermostLoops();
        BatchShortRows();
      }
    }
    ShareAmongThreads(sweep_, machine, best_.nest);
    return best_.nest;
  }

  std::optional<LoopNest> PlanStraightLine() {
    if (Product(sweep_.domain) > kSmallArray || sweep_.kind == SweepKind::kPrefix) {
      return std::nullopt;
    }
    Consider(Estimate({Unrolled(0, rank())}));
    if (sweep_.kind != SweepKind::kScatter) {
      for (int64_t first : axes_) {
        NestLoop row = Over(first, rank());
        row.lanes = row.extent;
        if (row.lanes >= kLoopLimits.min_small_vector) {
          Consider(Estimate({Unrolled(0, first), row}));
        }
      }
    }
    int64_t copies = 1;
    for (const NestLoop& loop : best_.nest.loops) copies *= loop.unroll;
    const bool is_short =
        copies <= (best_.summary.has_long_taps ? 2 : kLoopLimits.max_straight_line_copies) &&
        best_.summary.operations <= kLoopLimits.max_straight_line_ops;
    best_.nest.is_straight_line = true;
    return is_short ? std::optional(best_.nest) : std::nullopt;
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
    if (innermost_ && innermost_->first_dim < end) {
      return {Over(0, innermost_->first_dim), Over(innermost_->end_dim, end)};
    }
    if (sweep_.kind != SweepKind::kScatter) return {Over(0, end)};
    std::vector<NestLoop> loops;
    for (int64_t d = 0; d < end; ++d) loops.push_back(Over(d, d + 1));
    return loops;
  }

  // Vectors along the last axes, taken as one; or along those before a short, unrolled end.
  void ConsiderVectorsAfter(int64_t dim) {
    for (size_t last = axes_.size(); last-- > 0;) {
      if (Over(axes_[last] + 1, rank()).extent > kShortAxis) break;
      for (size_t first = last + 1; first-- > 0;) {
        if (axes_[first] > dim) ConsiderVectors(axes_[first], axes_[last] + 1);
      }
      if (sweep_.kind == SweepKind::kPrefix) break;
    }
  }

  // An earlier axis can run inside the vectors. A reduction along it is then done once for all its
  // steps; and if it is short and unrolled, an operand that interleaves it is read only once.
  void ConsiderOtherInnermostLoops() {
    const bool reduces = !best_.summary.reductions.empty();
    if (!reduces && !skips_elements_) return;
    for (size_t i = 0; i + 1 < axes_.size(); ++i) {
      const int64_t d = axes_[i];
      if (sweep_.domain[d] > (reduces ? kFusionLimits.max_strip_rows : kShortAxis)) continue;
      innermost_ = reduces ? Over(d, d + 1) : Unrolled(d, d + 1);
      ConsiderVectorsAfter(d);
    }
    innermost_.reset();
  }

  void ConsiderVectors(int64_t first, int64_t end) {
    std::vector<NestLoop> loops = Outer(first);
    loops.push_back(Over(first, end));
    loops.push_back(Unrolled(end, rank()));
    NestLoop& vectors = loops[loops.size() - 2];
    vectors.lanes = std::min(vectors.extent, register_lanes_);
    const Candidate narrow = Estimate(loops);
    reads_far_apart_ |= narrow.summary.gathered_lanes > 0;
    skips_elements_ |= narrow.summary.skips_elements;
    if (Consider(narrow)) {
      vectors.lanes =
          OverlappingLanes(vectors.extent, register_lanes_, narrow.summary, narrow.nest.cycles);
      const LoopNest wide = Estimate(loops).nest;
      if (wide.cycles <= kLoopLimits.wide_vector_allowance * narrow.nest.cycles) {
        best_.nest = wide;
        best_.nest.cycles = std::min(wide.cycles, narrow.nest.cycles);
        best_.price *= best_.nest.cycles / narrow.nest.cycles;
      }
    }
    if (const int64_t lanes =
            PeriodicLanes(vectors.extent, register_lanes_, narrow.summary.period)) {
      vectors.lanes = lanes;
      vectors.has_tail = vectors.extent % narrow.summary.period != 0 && lanes < vectors.extent;
      Consider(Estimate(loops));
    }
  }

  // Vectors along the last axes, in tiles with any run of earlier ones.
  void ConsiderTiles() {
    for (size_t v = axes_.size(); v-- > 1;) {
      NestLoop vectors = Over(axes_[v], rank());
      vectors.lanes = std::min(PowerOfTwoWithin(vectors.extent), register_lanes_);
      for (size_t last = 0; last < v; ++last) {
        for (size_t first = 0; first <= last; ++first) {
          NestLoop tile = Over(axes_[first], axes_[last] + 1);
          tile.is_tile = true;
          tile.unroll = std::min(PowerOfTwoWithin(tile.extent - 1), kLoopLimits.max_tile);
          if (std::min(tile.unroll, vectors.lanes) < kLoopLimits.min_tile) continue;
          Consider(Estimate(
              {Over(0, tile.first_dim), tile, Over(tile.end_dim, vectors.first_dim), vectors}));
        }
      }
    }
  }

  // A loop over several dimensions finds their indices by division, which shows if its body is
  // short. Its last dimension then gets a loop of its own.
  void ConsiderSplittingRows() {
    std::vector<NestLoop> loops = best_.nest.loops;
    if (loops.empty() || loops[0].step() > 1) return;
    const NestLoop rows = loops[0];
    int64_t last = rows.end_dim - 1;
    while (sweep_.domain[last] == 1) --last;
    loops[0] = Over(last, rows.end_dim);
    loops.insert(loops.begin(), Over(rows.first_dim, last));
    if (loops[0].extent < kLoopLimits.min_outer_trips) return;
    Candidate split = Estimate(std::move(loops));
    if (split.nest.cycles * kLoopLimits.split_penalty < best_.nest.cycles) best_ = std::move(split);
  }

  // In a short row, joining the lanes of a total takes longer than making it.
  void BatchShortRows() {
    std::vector<NestLoop>& loops = best_.nest.loops;
    const auto is_scalar = [](const NestLoop& loop) { return loop.step() == 1; };
    if (loops.empty() || !std::ranges::all_of(loops, is_scalar) ||
        loops.back().extent < kLoopLimits.min_batches * register_lanes_) {
      return;
    }
    bool gains = false;
    for (const auto& [op, plan] : best_.summary.reductions) {
      if (plan.is_unrolled) continue;
      if (plan.lanes == 1 || plan.order.kind != ReductionOrder::kAny ||
          Product(TapDims(*op)) > kLoopLimits.max_batched_registers * register_lanes_) {
        return;
      }
      gains = true;
    }
    if (gains) loops.back().batch = register_lanes_;
  }

  // Returns whether the nest is the best so far.
  bool Consider(const Candidate& candidate) {
    if (candidate.price >= best_.price) return false;
    best_ = candidate;
    return true;
  }

  Candidate Estimate(std::vector<NestLoop> loops) const {
    if (innermost_) loops.push_back(*innermost_);
    std::erase_if(loops, [](const NestLoop& loop) { return loop.extent == 1; });
    LoopNest nest{.loops = std::move(loops), .register_lanes = register_lanes_};
    AccessSummary summary = EstimateCost(sweep_, nest);
    const double price =
        nest.cycles * std::sqrt(1 + static_cast<double>(nest.code_size) / kLoopLimits.costly_code);
    return {std::move(nest), std::move(summary), price};
  }

  const Sweep& sweep_;
  const int64_t register_lanes_;
  const std::optional<int64_t> stack_dim_;
  DimVector axes_;  // The dimensions of more than one element that vectors may run along.
  bool reads_far_apart_ = false;       // In some nest, a vector's lanes are loaded one by one.
  bool skips_elements_ = false;        // Or they are not all neighbours.
  std::optional<NestLoop> innermost_;  // Taken out of its place, in the nests that are being tried.
  Candidate best_;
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

std::optional<int64_t> ShortRowOf(const Index& offset, int64_t array_size) {
  const std::optional<DimVector> offsets = LaneOffsets(offset);
  if (!offsets || IsDense(*offsets) || offsets->size() % kLoopLimits.min_tile != 0) {
    return std::nullopt;
  }
  int64_t length = array_size;
  for (const auto [atom, factor] : offset.terms()) {
    if (factor != 1 || atom->dependence.lanes > 1) length = std::gcd(length, factor);
  }
  const bool is_short = length >= kLoopLimits.min_tile && length <= kMaxUnrolledTaps;
  return is_short ? std::optional(length) : std::nullopt;
}

bool IsTransposedRead(const Index& offset, const Atom* tile, int64_t factor) {
  if (offset.FactorOf(tile) != factor || offset.dependence().lanes == 1) return false;
  const bool is_linear =
      ((offset - Index(tile) * factor).dependence().loops & tile->dependence.loops) == 0;
  const std::optional<DimVector> offsets = LaneOffsets(offset);
  return is_linear && offsets && !IsDense(*offsets);
}

}  // namespace hlojit
