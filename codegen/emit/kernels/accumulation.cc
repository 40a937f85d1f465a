// Emits the loops that combine an accumulation's taps. There are two ways to fill the vectors.
//
// If the point has lanes, as in a sum down columns, each lane is another result, and the taps are
// taken one after the other. If it has none, as in a sum along a row, each lane takes every n-th
// tap, and the lanes are joined at the end:
//
//   total = [x0 + x4 + ..., x1 + x5 + ..., x2 + x6 + ..., x3 + x7 + ...]
//   result = (total[0] + total[2]) + (total[1] + total[3])
//
// That reorders the taps. For a reducer that does not allow it, each vector is joined by itself,
// neighbours first. reduction_order.h says which reducers allow what.
#include "hlojit/codegen/emit/kernels/accumulation.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "hlojit/codegen/emit/kernels/totals.h"
#include "hlojit/codegen/plan/loops/access_summary.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/analysis/sum_order.h"

namespace hlojit {
namespace {

class Accumulator {
 public:
  Accumulator(ValueEmitter& emitter, const Instruction& op, const Point& point,
              const ReductionLoopPlan& plan)
      : e_(emitter),
        op_(op),
        point_(point),
        plan_(plan),
        totals_(emitter, op),
        taps_(TapDims(op)),
        loops_(PlanReductionLoops(taps_, plan.lanes, totals_.is_float_sum())),
        tap_lanes_(std::max(DependenceOf(point).lanes, plan.lanes)),
        total_lanes_(JoinsEachVector() ? 1 : tap_lanes_),
        is_mirrored_(!IsProduct(op) && IsFloat(op.type()) &&
                     PlainBinaryOp(*op.callee()) == Opcode::kMaximum && totals_.monoid()),
        tap_(taps_.size()) {}

  Values Run() {
    if (plan_.is_unrolled && totals_.monoid() &&
        (op_.is(Opcode::kReduce) || op_.is(Opcode::kDot))) {
      return Finish(EmitTree(0, Product(taps_)));
    }
    if (plan_.lanes == 1 || JoinsEachVector()) {
      return Mirror(EmitLoops(0, Mirror(totals_.Initial(total_lanes_))));
    }
    if (plan_.order.kind == ReductionOrder::kByPosition) return RunByPosition();
    return Finish(JoinHalves(EmitLaneTotals(), /*until=*/1));
  }

  // The point's lanes are a batch of rows. Each row leaves a register of partial totals on the
  // stack, and the halves of all of those are joined at once, in the order that a lone row has.
  Values RunBatch() {
    Scopes& scopes = e_.scopes();
    const int64_t rows = DependenceOf(point_).lanes;
    int64_t width =
        std::min(static_cast<int64_t>(std::bit_floor<uint64_t>(plan_.lanes)), e_.register_lanes());
    const std::vector<Shape> results = op_.shape().Leaves();
    std::vector<llvm::AllocaInst*> stacks;
    scopes.Loop(Constant(0), Constant(rows), 1, {}, [&](llvm::Value* i, const Values&) {
      const ValueEmitter::Batch inside{.row = scopes.Bind(i, rows), .lanes = e_.pool().Lane(rows)};
      const ValueEmitter::Batch outside = std::exchange(e_.batch(), inside);
      const Point row = e_.pool().Substitute(point_, inside.lanes, *inside.row);
      Accumulator lone(e_, op_, row, plan_);
      for (llvm::Value* total : lone.JoinHalves(lone.EmitLaneTotals(), width)) {
        llvm::Value* stored = e_.elements().ToMemory(results[stacks.size()].type(), total);
        stacks.push_back(
            scopes.NewStackSlot(WithLanes(stored->getType()->getScalarType(), rows * width)));
        llvm::IRBuilder<>& b = scopes.Innermost();
        b.CreateAlignedStore(stored, b.CreateGEP(stored->getType(), stacks.back(), i),
                             llvm::Align(1));
      }
      e_.batch() = outside;
      return Values();
    });
    Values total;
    for (llvm::AllocaInst* stack : stacks) {
      llvm::Value* stored =
          scopes.Innermost().CreateAlignedLoad(stack->getAllocatedType(), stack, stack->getAlign());
      total.push_back(e_.elements().FromMemory(results[total.size()].type(), stored));
    }
    while ((width /= 2) > 0) {
      const auto lower = [&](int64_t i) { return i / width * 2 * width + i % width; };
      total = JoinLanes(
          total, rows * width, lower, [&](int64_t i) { return lower(i) + width; },
          std::bind_front(&Accumulator::Join, this));
    }
    return Finish(total);
  }

 private:
  using JoinFunction = absl::FunctionRef<Values(const Values&, const Values&)>;

  // Taps that have to stay in order cannot be left in their lanes until the end.
  bool JoinsEachVector() const {
    return plan_.lanes > 1 && plan_.order.kind == ReductionOrder::kInGroups;
  }

  Values Mirror(const Values& x) {
    return is_mirrored_ ? Values{e_.scopes().Innermost().CreateFNeg(x[0])} : x;
  }

  // Lane i holds the total of every n-th tap from i on.
  Values EmitLaneTotals() { return EmitLoops(0, Mirror(totals_.Empty(total_lanes_))); }

  Values Finish(const Values& total) {
    return IsProduct(op_) ? total : totals_.Join(totals_.Initial(LanesOf(total[0])), Mirror(total));
  }

  // Of totals that have been through Mirror.
  Values Join(const Values& earlier, const Values& later) {
    if (!is_mirrored_) return totals_.Join(earlier, later);
    e_.scopes().Innermost();
    return {e_.elements().Minimum(earlier[0], later[0])};
  }

  // Unrolled taps are joined in halves, so that few steps wait for one another. A dot keeps short
  // chains, in which each multiplication and addition are one instruction.
  Values EmitTree(int64_t first, int64_t count) {
    if (count >= (IsProduct(op_) ? kSumBlocks.min_paired_taps : 2)) {
      const Values earlier = EmitTree(first, count / 2);
      return Join(earlier, EmitTree(first + count / 2, count - count / 2));
    }
    Values total = totals_.Empty(total_lanes_);
    for (int64_t i = first; i < first + count; ++i) {
      const std::vector<Read> reads = ReadsOf(e_.pool(), op_, point_, e_.pool().PointAt(i, taps_));
      total = IsProduct(op_) ? Step(reads, total) : Mirror(e_.EmitReads(reads, tap_lanes_));
    }
    return total;
  }

  // With no identity to start each lane from, they start from the first taps.
  Values RunByPosition() {
    tap_[0] = e_.pool().Lane(tap_lanes_);
    Values total = e_.EmitReads(ReadsOf(e_.pool(), op_, point_, tap_), tap_lanes_);
    if (plan_.order.fails_on_nan) total.push_back(HasNanKey(total));
    if (taps_[0] > tap_lanes_) total = EmitLoops(0, total, Constant(tap_lanes_));
    llvm::Value* met_nan = total.back();

    const int position = plan_.order.position;
    total = JoinHalves(totals_.Results(total), [&](const Values& x, const Values& y) {
      llvm::Value* in_order = e_.scopes().Innermost().CreateICmpSLT(x[position], y[position]);
      return totals_.Join(EmitSelect(e_, in_order, x, y), EmitSelect(e_, in_order, y, x));
    });
    const Values initial = totals_.Initial(1);
    total = totals_.Join(initial, total);
    if (!plan_.order.fails_on_nan) return total;
    llvm::IRBuilder<>& b = e_.scopes().Innermost();
    return AgainOneByOneIf(b.CreateOr(b.CreateOrReduce(met_nan), HasNanKey(initial)), total);
  }

  llvm::Value* HasNanKey(const Values& pair) {
    llvm::Value* key = pair[1 - plan_.order.position];
    return e_.scopes().Innermost().CreateFCmpUNO(key, key);
  }

  // A loop of one trip is all that it costs where the condition fails.
  Values AgainOneByOneIf(llvm::Value* condition, const Values& otherwise) {
    Scopes& scopes = e_.scopes();
    llvm::Value* end = scopes.Innermost().CreateSelect(condition, Constant(taps_[0]), Constant(1));
    const Values again = scopes.Loop(
        Constant(0), end, 1, totals_.Initial(1), [&](llvm::Value* i, const Values& before) {
          const Point tap = {scopes.Bind(i, taps_[0])};
          return totals_.Join(before, e_.EmitReads(ReadsOf(e_.pool(), op_, point_, tap), 1));
        });
    return EmitSelect(e_, condition, again, otherwise);
  }

  llvm::Value* Constant(int64_t value) { return e_.scopes().Innermost().getInt64(value); }

  // Joins to `total` the taps of loops_[level] and those inside it. Null begins at the first.
  Values EmitLoops(size_t level, Values total, llvm::Value* begin = nullptr) {
    if (level == loops_.size()) return EmitTap(total, /*repeated=*/0);
    const ReductionLoop& loop = loops_[level];
    const int64_t length = taps_[loop.dim];
    if (plan_.is_unrolled || length == loop.stride) {
      for (int64_t i = 0; i < length; i += loop.stride) {
        tap_[loop.dim] = e_.pool().Lane(loop.stride) + i;
        total = EmitLoops(level + 1, total);
      }
      return total;
    }
    const bool goes_on_inside = level + 1 < loops_.size() && loops_[level + 1].dim == loop.dim;
    return EmitReductionLoop(
        e_, loop, begin != nullptr ? begin : Constant(0), length, total,
        [&](llvm::Value* i, const Values& before) {
          if (!goes_on_inside) {
            if (length % loop.stride != 0) return EmitRaggedStep(i, before);
            tap_[loop.dim] = e_.scopes().Bind(i, length / loop.stride, loop.stride) +
                             e_.pool().Lane(loop.stride);
          }
          const Values start = loop.joins_blocks ? totals_.Empty(total_lanes_) : before;
          const Values after = EmitLoops(level + 1, start, goes_on_inside ? i : nullptr);
          return loop.joins_blocks ? totals_.Join(before, after) : after;
        });
  }

  // The last vector moves back to end with the taps, and its lanes that repeat are dropped.
  Values EmitRaggedStep(llvm::Value* i, const Values& total) {
    Scopes& scopes = e_.scopes();
    llvm::IRBuilder<>& b = scopes.Innermost();
    const int64_t last = taps_.back() - plan_.lanes;
    llvm::Value* start = b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, i, b.getInt64(last));
    const Index repeated = scopes.Bind(b.CreateSub(i, start), plan_.lanes);
    tap_.back() = scopes.Bind(start, last + 1) + e_.pool().Lane(plan_.lanes);
    return EmitTap(total, repeated);
  }

  // The first `repeated` lanes hold taps that the total has already.
  Values EmitTap(const Values& total, const Index& repeated) {
    const std::vector<Read> reads = ReadsOf(e_.pool(), op_, point_, tap_);
    std::vector<Guard> guards = reads[0].guards;
    const bool may_repeat = totals_.monoid() && totals_.monoid()->is_idempotent;
    if (repeated != 0 && !may_repeat) {
      guards.push_back({e_.pool().Lane(plan_.lanes) - repeated, plan_.lanes});
    }
    llvm::Value* counts = e_.indices().Holds(guards).value;
    if (counts == e_.scopes().Innermost().getFalse()) return total;
    if (JoinsEachVector()) {
      Values taps = e_.EmitReads(reads, tap_lanes_);
      if (!guards.empty())
        taps = Totals::EmptyWhere(e_.scopes().Innermost().CreateNot(counts), taps);
      return totals_.Join(total, JoinNeighbours(taps));
    }
    const Values next = Step(reads, total);
    return guards.empty() ? next : EmitSelect(e_, counts, next, total);
  }

  Values Step(absl::Span<const Read> reads, const Values& total) {
    if (IsProduct(op_)) return {AddProduct(reads, total[0])};
    const Values taps = e_.EmitReads(reads, tap_lanes_);
    if (plan_.lanes == 1 || !plan_.order.fails_on_nan) return Join(total, Mirror(taps));
    Values next = totals_.Join(totals_.Results(total), taps);
    next.push_back(e_.scopes().Innermost().CreateOr(total.back(), HasNanKey(taps)));
    return next;
  }

  llvm::Value* AddProduct(absl::Span<const Read> reads, llvm::Value* total) {
    Values factors;
    for (const Read& read : reads) {
      Placed factor = e_.Emit(*read.array, read.point);
      e_.scopes().At(factor.depth);
      if (read.array->type() != op_.type()) {
        factor.value = e_.elements().Convert(factor.value, read.array->type(), op_.type());
      }
      factors.push_back(e_.scopes().Spread(factor, tap_lanes_));
    }
    e_.scopes().Innermost();
    return e_.elements().MultiplyAdd(op_.type(), factors[0], factors[1], total);
  }

  Values JoinHalves(const Values& total, int64_t until) {
    return JoinHalves(total, std::bind_front(&Accumulator::Join, this), until);
  }

  // Folds the upper lanes onto the lower until so many are left.
  Values JoinHalves(Values total, JoinFunction join, int64_t until = 1) {
    for (int64_t lanes = tap_lanes_; lanes > until;) {
      const auto half = static_cast<int64_t>(std::bit_floor<uint64_t>(lanes - 1));
      total = JoinLanes(
          total, half, [](int64_t i) { return i; }, [&](int64_t i) { return half + i; }, join);
      lanes = half;
    }
    return total;
  }

  // Folds each odd lane onto the lane before it until one is left, which keeps their order.
  Values JoinNeighbours(Values total) {
    for (int64_t lanes = tap_lanes_; lanes > 1;) {
      lanes = (lanes + 1) / 2;
      total = JoinLanes(
          total, lanes, [](int64_t i) { return 2 * i; }, [](int64_t i) { return 2 * i + 1; },
          [&](const Values& x, const Values& y) { return totals_.Join(x, y); });
    }
    return total;
  }

  // Lane i of the result joins lanes first(i) and second(i), or is the first if there is no second.
  Values JoinLanes(const Values& total, int64_t count, absl::FunctionRef<int64_t(int64_t)> first,
                   absl::FunctionRef<int64_t(int64_t)> second, JoinFunction join) {
    const int64_t lanes = LanesOf(total[0]);
    const Values firsts = EmitShuffle(e_, total, count, first);
    Values joined = join(firsts, EmitShuffle(e_, total, count, [&](int64_t i) {
                           return std::min(second(i), lanes - 1);
                         }));
    if (lanes == 2 * count) return joined;
    llvm::Value* has_second = e_.indices().Holds({{e_.pool().Lane(count), lanes - count}}).value;
    return EmitSelect(e_, has_second, joined, firsts);
  }

  ValueEmitter& e_;
  const Instruction& op_;
  const Point& point_;
  const ReductionLoopPlan plan_;
  Totals totals_;
  const DimVector taps_;
  const std::vector<ReductionLoop> loops_;
  const int64_t tap_lanes_;
  const int64_t total_lanes_;
  // A running maximum is kept as the minimum of the negated elements: with NaN and signed zeros
  // right, x86 takes a minimum in two steps and a maximum in five.
  const bool is_mirrored_;
  Point tap_;
};

}  // namespace

Values EmitAccumulation(ValueEmitter& emitter, const Instruction& op, const Point& point) {
  const int64_t lanes = DependenceOf(point).lanes;
  if (lanes > 1 && emitter.batch().is_active) {
    const ReductionLoopPlan of_one_row = PlanReductionLoop(op, 1, emitter.register_lanes());
    if (of_one_row.lanes > 1) return Accumulator(emitter, op, point, of_one_row).RunBatch();
  }
  const ReductionLoopPlan plan = PlanReductionLoop(op, lanes, emitter.register_lanes());
  return Accumulator(emitter, op, point, plan).Run();
}

}  // namespace hlojit
