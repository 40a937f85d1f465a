// Follows a sweep from its root to its loads, through the same index maps as the emitter, but only
// counts. For `y[i, j] = exp(x[j, i]) + b[i]` with vectors along j, it finds a load of x whose
// lanes lie a whole row apart, a scalar load of b that runs once for each i, and the cycles of an
// exponential and an add for each vector. That is all that pricing a loop nest and placing buffers
// need to know.
#include "hlojit/codegen/plan/loops/access_summary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"

namespace hlojit {
namespace {

using enum Opcode;

// For each vector register.
double CyclesOf(const Instruction& op) {
  if (op.has(kTranscendental)) {
    return op.type() == ElementType::kF64 ? kLoopCycles.transcendental_f64
                                          : kLoopCycles.transcendental;
  }
  if (op.is(kDivide) || op.is(kRemainder) || op.is(kSqrt)) {
    return IsFloat(op.type()) ? kLoopCycles.float_division : kLoopCycles.integer_division;
  }
  if ((op.is(kMaximum) || op.is(kMinimum)) && IsFloat(op.type())) return kLoopCycles.float_min_max;
  if (op.is(kConvert) && (IsNarrowFloat(op.type()) || IsNarrowFloat(op.operand(0)->type()))) {
    return kLoopCycles.narrow_convert;
  }
  const bool selects = op.has(kMovesData) && op.operand_count() > 1;
  return op.has(kElementwise) || op.is(kIota) || selects ? kLoopCycles.simple_op : 0;
}

int64_t CodeSize(double cycles) { return std::clamp<int64_t>(std::lround(2 * cycles), 1, 20); }

// Stands for any period that no vector holds, and keeps their products from overflowing.
constexpr int64_t kEndless = 1 << 20;

int64_t JoinPeriods(int64_t x, int64_t y) { return std::min(std::lcm(x, y), kEndless); }

// After so many lanes, the divisions in `index` repeat their pattern.
int64_t PeriodOf(const Index& index) {
  int64_t period = 1;
  for (const auto [atom, factor] : index.terms()) {
    if (atom->dependence.lanes == 1) continue;
    for (const Index& operand : atom->operands) {
      const int64_t own = PeriodOf(operand) * std::clamp<int64_t>(atom->divisor, 1, kEndless);
      period = JoinPeriods(period, own);
    }
  }
  return period;
}

bool ShouldUnroll(const Instruction& accumulation, int64_t taps) {
  if (taps <= kMaxUnrolledCostlyTaps || taps > kMaxUnrolledTaps) return taps <= kMaxUnrolledTaps;
  absl::flat_hash_set<const Instruction*> seen;
  for (std::vector<const Instruction*> pending = {&accumulation}; !pending.empty();) {
    const Instruction& op = *pending.back();
    pending.pop_back();
    if (op.has(kTranscendental)) return false;
    for (const Instruction* operand : op.operands()) {
      const bool is_per_tap = operand->has(kElementwise) && !operand->shape().is_scalar();
      if (is_per_tap && seen.insert(operand).second) pending.push_back(operand);
    }
  }
  return true;
}

class AccessWalker {
 public:
  AccessWalker(IndexPool& pool, int64_t register_lanes)
      : pool_(pool), register_lanes_(register_lanes) {}

  AccessSummary Run(const Sweep& sweep, const Point& point) {
    const Point tap = sweep.kind == SweepKind::kPrefix ? EnterTaps(*sweep.root, point) : Point();
    const SweepStep step = StepAt(pool_, sweep, point, tap);
    for (const Read& read : step.reads) Visit(*read.array, read.point);
    summary_.destination = step.destination;
    summary_.store = pool_.Offset(step.destination, ResultDims(*sweep.root));
    Count(DependenceOf(step.destination), 0);
    return std::move(summary_);
  }

 private:
  void Visit(const Instruction& op, const Point& point) {
    if (!visited_.emplace(&op, point).second) return;
    const Dependence dependence = DependenceOf(point);
    if (op.is(kParameter) || (op.is(kConstant) && !op.shape().is_scalar())) {
      NoteLoad(op, point);
      return Count(dependence, 0);
    }
    if (CyclesOf(op) > 0) Count(dependence, CyclesOf(op));
    const int64_t outer_copies = copies_;
    const Atom* outer_tap = last_unrolled_tap_;
    const Point tap = IsAccumulation(op) ? EnterTaps(op, point) : Point();
    for (const Read& read : ReadsOf(pool_, op, point, tap)) {
      for (const Guard& guard : read.guards) CountIndex(guard.index);
      Visit(*read.array, read.point);
    }
    copies_ = outer_copies;
    last_unrolled_tap_ = outer_tap;
    if (op.is(kIota)) CountIndex(point[op.attrs<IotaAttrs>().dim]);
    if (!IsAccumulation(op) || op.callees().empty()) return;
    for (const Instruction* init : op.operands().subspan(op.operand_count() / 2)) Visit(*init, {});
  }

  void NoteLoad(const Instruction& array, const Point& point) {
    const Index offset = pool_.Offset(point, array.dims());
    const bool is_unrolled_tap =
        last_unrolled_tap_ != nullptr && offset.FactorOf(last_unrolled_tap_) == 1;
    summary_.loads.push_back({&array, point, offset, IsInside(point, array.dims()),
                              DependenceOf(point).executions, is_unrolled_tap});
    NotePeriod(offset);
    const std::optional<DimVector> lanes = LaneOffsets(offset);
    summary_.skips_elements |= lanes && lanes->back() >= std::ssize(*lanes);
    if (!lanes || !IsDense(*lanes)) {
      summary_.gathered_lanes += copies_ * register_lanes_;
      summary_.code_size += copies_ * register_lanes_;
    }
  }

  Point EnterTaps(const Instruction& op, const Point& point) {
    Dependence loop = DependenceOf(point);
    const ReductionLoopPlan plan = PlanReductionLoop(op, loop.lanes, register_lanes_);
    double step_cycles = op.callees().empty() ? kLoopCycles.multiply_add : 0;
    for (const Computation* reducer : op.callees()) {
      for (const Instruction* step : reducer->PostOrder()) step_cycles += CyclesOf(*step);
    }
    summary_.reductions.push_back({&op, plan});
    if (plan.lanes > 1) {
      summary_.compute_cycles += loop.executions * kLoopCycles.lane_join_steps *
                                 (step_cycles + kLoopCycles.lane_join_shuffle);
    }
    summary_.has_light_taps &= step_cycles <= kLoopCycles.multiply_add;
    summary_.has_long_taps |= Product(TapDims(op)) > kMaxUnrolledTaps;
    summary_.has_tap_loop |= loop.lanes > 1 && !plan.is_unrolled;

    const DimVector taps = TapDims(op);
    Point tap;
    for (size_t d = 0; d < taps.size(); ++d) {
      const int64_t lanes = d + 1 == taps.size() ? plan.lanes : 1;
      loop.executions *= static_cast<double>(taps[d]) / static_cast<double>(lanes);
      // A last, partial vector moves back to end with the taps, so one may begin anywhere.
      const int64_t alignment = taps[d] % lanes == 0 ? lanes : 1;
      const Index step =
          pool_.Variable((taps[d] - lanes) / alignment + 1, {.executions = loop.executions});
      tap.push_back(step * alignment + pool_.Lane(lanes));
    }
    loop.lanes = std::max(loop.lanes, plan.lanes);
    if (plan.is_unrolled) copies_ *= Product(taps);
    if (plan.is_unrolled && !tap.empty() && !tap.back().is_constant()) {
      last_unrolled_tap_ = tap.back().terms()[0].atom;
    }
    summary_.code_size += copies_ * CodeSize(step_cycles);
    Spend(loop, plan.is_unrolled
                    ? step_cycles
                    : std::max(step_cycles, kLoopCycles.step_latency / Registers(loop.lanes)));
    return tap;
  }

  // An index that is computed as a value, where a division of each lane is slow.
  void CountIndex(const Index& index) {
    NotePeriod(index);
    Count(index.dependence(), LaneOffsets(index) ? kLoopCycles.index : kLoopCycles.divided_index);
  }

  void NotePeriod(const Index& index) {
    summary_.period = JoinPeriods(summary_.period, PeriodOf(index));
  }

  double Registers(int64_t lanes) const {
    const int64_t registers = (lanes + register_lanes_ - 1) / register_lanes_;
    return static_cast<double>(registers);
  }

  void Spend(const Dependence& dependence, double cycles) {
    summary_.compute_cycles += dependence.executions * Registers(dependence.lanes) * cycles;
    summary_.operations += dependence.executions;
  }

  void Count(const Dependence& dependence, double cycles) {
    Spend(dependence, cycles);
    summary_.code_size += copies_ * CodeSize(cycles);
  }

  IndexPool& pool_;
  const int64_t register_lanes_;
  absl::flat_hash_set<std::pair<const Instruction*, Point>> visited_;
  AccessSummary summary_;
  const Atom* last_unrolled_tap_ = nullptr;
  int64_t copies_ = 1;  // Made of what is being visited, by unrolled taps.
};

}  // namespace

bool IsDense(DimSpan lane_offsets) {
  const auto [low, high] = std::ranges::minmax(lane_offsets);
  return high - low < 4 * std::ssize(lane_offsets);
}

std::optional<DimVector> LaneOffsets(const Index& offset) {
  const Index part = offset.LanePart();
  const Dependence dependence = part.dependence();
  if (dependence.loops != 0 || dependence.on_data || dependence.executions > 1) return std::nullopt;
  DimVector offsets;
  for (int64_t lane = 0; lane < dependence.lanes; ++lane) offsets.push_back(part.AtLane(lane));
  return offsets;
}

bool IsInside(const Point& point, DimSpan dims) {
  return std::ranges::equal(point, dims,
                            [](const Index& i, int64_t size) { return i.IsWithin(size); });
}

ReductionLoopPlan PlanReductionLoop(const Instruction& op, int64_t result_lanes,
                                    int64_t register_lanes) {
  const DimVector taps = TapDims(op);
  const bool is_prefix = AsPrefix(op).has_value();
  const ReductionLoopPlan scalar{.is_unrolled = !is_prefix && ShouldUnroll(op, Product(taps))};
  // A window's taps are taken one by one, which select-and-scatter relies on.
  const bool is_long_line =
      (op.is(kDot) || op.is(kReduce)) && !taps.empty() && taps.back() >= kShortAxis;
  if (result_lanes > 1 || !(is_prefix || is_long_line)) return scalar;
  const ReductionOrder order = ReductionOrderOf(op);
  const int64_t length = taps.back();
  if (order.kind == ReductionOrder::kOneByOne) return scalar;
  if (is_prefix) return {.lanes = std::min(register_lanes, length), .order = order};
  // Four registers hide the latency of an add, or the narrow steps of joining a vector's lanes.
  // Fewer are better than a tail.
  const int64_t widest = register_lanes * (order.kind == ReductionOrder::kByPosition ? 2 : 4);
  if (length < widest) {
    const bool is_one_vector = length < 2 * register_lanes || length % register_lanes == 0;
    return {.lanes = is_one_vector ? length : length / register_lanes * register_lanes,
            .order = order};
  }
  const bool half_fits = length % widest != 0 && length % (widest / 2) == 0;
  return {.lanes = half_fits ? widest / 2 : widest, .order = order};
}

AccessSummary SummarizeAccesses(IndexPool& pool, const Sweep& sweep, const Point& point,
                                int64_t register_lanes) {
  return AccessWalker(pool, register_lanes).Run(sweep, point);
}

int64_t RegisterLanes(const Computation& fused, int vector_bytes) {
  std::array<int, 9> votes{};
  for (const Instruction* op : fused.PostOrder()) {
    if (!op->shape().is_array() || Product(op->dims()) == 1 || op->type() == ElementType::kPred) {
      continue;
    }
    const bool computes = op->has(kElementwise) || IsAccumulation(*op);
    // Arithmetic on narrow floats happens in f32.
    votes[computes && IsNarrowFloat(op->type()) ? 4 : ByteWidth(op->type())] += computes ? 16 : 1;
  }
  int bytes = 4;
  for (int candidate : {8, 2, 1}) {
    if (votes[candidate] > votes[bytes]) bytes = candidate;
  }
  return vector_bytes / bytes;
}

}  // namespace hlojit
