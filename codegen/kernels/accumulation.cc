#include "hlojit/codegen/kernels/accumulation.h"

#include <algorithm>
#include <bit>

#include "hlojit/codegen/kernels/survey.h"
#include "hlojit/passes/fusion/reducers.h"

namespace hlojit {
namespace {

// Lane i of each result is lane pick(i) of the value.
Values Shuffle(ValueEmitter& emitter, Values values, int64_t lanes,
               absl::FunctionRef<int64_t(int64_t)> pick) {
  std::vector<int> mask;
  for (int64_t i = 0; i < lanes; ++i) mask.push_back(static_cast<int>(pick(i)));
  llvm::IRBuilder<>& b = emitter.scopes().Innermost();
  for (llvm::Value*& value : values) {
    if (LanesOf(value) == 1) {
      value = lanes == 1 ? value : b.CreateVectorSplat(lanes, value);
    } else {
      value =
          lanes == 1 ? b.CreateExtractElement(value, mask[0]) : b.CreateShuffleVector(value, mask);
    }
  }
  return values;
}

llvm::Value* LanesIn(ValueEmitter& emitter, int64_t lanes, int64_t first, int64_t end) {
  return emitter.indices().Holds({{emitter.pool().Lane(lanes) - first, end - first}}).value;
}

Values InitialValues(ValueEmitter& emitter, const Instruction& op, int64_t lanes) {
  std::vector<Read> reads;
  for (const Instruction* init : op.operands().subspan(op.operand_count() / 2)) {
    reads.push_back({init});
  }
  return emitter.EmitReads(reads, lanes);
}

class Accumulator {
 public:
  Accumulator(ValueEmitter& emitter, const Instruction& op, const Point& point)
      : e_(emitter),
        op_(op),
        point_(point),
        taps_(TapDims(op)),
        plan_(PlanTaps(op, DependenceOf(point).lanes, emitter.register_lanes())),
        lanes_(std::max(DependenceOf(point).lanes, plan_.lanes)),
        tap_(taps_.size()) {
    if (!op.callees().empty()) monoid_ = AsMonoid(*op.callee());
    is_mirrored_ =
        plan_.lanes > 1 && monoid_ && monoid_->opcode == Opcode::kMaximum && IsFloat(op.type());
  }

  Values Run() {
    Values totals;
    if (IsProduct()) {
      totals = {Repeat(Literal::Scalar(op_.type(), 0))};
    } else if (plan_.lanes == 1) {
      totals = InitialValues(e_, op_, lanes_);
    } else if (monoid_) {
      totals = {Mirror(Repeat(monoid_->identity))};
    } else {
      // With no identity to start each lane from, they start from the first elements.
      tap_.back() = e_.pool().Lane(lanes_);
      totals = e_.EmitReads(ReadsOf(e_.pool(), op_, point_, tap_), lanes_);
      first_tap_ = lanes_;
    }
    totals = EmitLoops(0, totals);
    if (plan_.lanes == 1) return totals;
    totals[0] = Mirror(totals[0]);
    totals = CombineLanes(totals);
    return IsProduct() ? totals : Combine(InitialValues(e_, op_, 1), totals);
  }

 private:
  bool IsProduct() const { return op_.callees().empty(); }

  llvm::Value* Repeat(const Literal& scalar) {
    return e_.scopes().Spread({e_.elements().Constant(scalar, 0)}, lanes_);
  }

  llvm::Value* Mirror(llvm::Value* x) {
    return is_mirrored_ ? e_.scopes().Innermost().CreateFNeg(x) : x;
  }

  Values EmitLoops(size_t d, Values totals) {
    if (d == taps_.size()) return EmitTap(totals);
    const int64_t length = taps_[d];
    const int64_t step = d + 1 == taps_.size() ? plan_.lanes : 1;
    const Index lane = e_.pool().Lane(step);
    if (plan_.is_unrolled || length == step) {
      for (int64_t i = first_tap_; i < length; i += step) {
        tap_[d] = lane + i;
        totals = EmitLoops(d + 1, totals);
      }
      return totals;
    }
    Scopes& scopes = e_.scopes();
    llvm::IRBuilder<>& b = scopes.Innermost();
    return scopes.Loop(
        b.getInt64(first_tap_), b.getInt64(length), step, totals,
        [&](llvm::Value* i, const Values& before) {
          if (length % step == 0) {
            tap_[d] = scopes.Bind(i, length / step, step) + lane;
            return EmitLoops(d + 1, before);
          }
          // The last vector moves back to end with the taps, and its lanes that repeat are dropped.
          llvm::Value* start =
              b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, i, b.getInt64(length - step));
          const Index repeated = scopes.Bind(b.CreateSub(i, start), step);
          tap_[d] = scopes.Bind(start, length - step + 1) + lane;
          Values after = EmitLoops(d + 1, before);
          if (monoid_ && monoid_->is_idempotent) return after;
          return EmitSelect(e_, e_.indices().Holds({{lane - repeated, step}}).value, after, before);
        });
  }

  Values EmitTap(const Values& totals) {
    const std::vector<Read> reads = ReadsOf(e_.pool(), op_, point_, tap_);
    llvm::Value* is_inside = e_.indices().Holds(reads[0].guards).value;
    if (is_inside == e_.scopes().Innermost().getFalse()) return totals;
    if (is_mirrored_) {
      llvm::Value* element = Mirror(e_.EmitReads(reads, lanes_)[0]);
      return {e_.elements().Minimum(totals[0], element)};
    }
    const Values next = IsProduct() ? Values{AddProduct(reads, totals[0])}
                                    : Combine(totals, e_.EmitReads(reads, lanes_));
    return reads[0].guards.empty() ? next : EmitSelect(e_, is_inside, next, totals);
  }

  llvm::Value* AddProduct(absl::Span<const Read> reads, llvm::Value* total) {
    Values factors;
    for (const Read& read : reads) {
      Placed factor = e_.Emit(*read.array, read.point);
      e_.scopes().At(factor.depth);
      if (read.array->type() != op_.type()) {
        factor.value = e_.elements().Convert(factor.value, read.array->type(), op_.type());
      }
      factors.push_back(e_.scopes().Spread(factor, lanes_));
    }
    e_.scopes().Innermost();
    return e_.elements().MultiplyAdd(op_.type(), factors[0], factors[1], total);
  }

  Values Combine(const Values& x, const Values& y) {
    if (!IsProduct()) return EmitCombine(e_, *op_.callee(), x, y);
    llvm::Value* one = e_.scopes().Spread(
        {e_.elements().Constant(Literal::Scalar(op_.type(), 1), 0)}, LanesOf(x[0]));
    llvm::IRBuilder<>& b = e_.scopes().Innermost();
    return {IsFloat(op_.type()) ? b.CreateFAdd(x[0], y[0])
                                : e_.elements().MultiplyAdd(op_.type(), one, x[0], y[0])};
  }

  // Folds the upper lanes onto the lower until one is left.
  Values CombineLanes(Values totals) {
    for (int64_t lanes = lanes_; lanes > 1;) {
      const auto half = static_cast<int64_t>(std::bit_floor<uint64_t>(lanes - 1));
      const Values lower = Shuffle(e_, totals, half, [](int64_t i) { return i; });
      totals = Combine(lower, Shuffle(e_, totals, half,
                                      [&](int64_t i) { return std::min(half + i, lanes - 1); }));
      if (lanes < 2 * half) {
        totals = EmitSelect(e_, LanesIn(e_, half, 0, lanes - half), totals, lower);
      }
      lanes = half;
    }
    return totals;
  }

  ValueEmitter& e_;
  const Instruction& op_;
  const Point& point_;
  const DimVector taps_;
  const TapPlan plan_;
  const int64_t lanes_;
  std::optional<Monoid> monoid_;
  // A running maximum is kept as the minimum of the negated elements: with NaN and signed zeros
  // right, x86 takes a minimum in two steps and a maximum in five.
  bool is_mirrored_ = false;
  Point tap_;
  int64_t first_tap_ = 0;
};

}  // namespace

Values EmitAccumulation(ValueEmitter& emitter, const Instruction& op, const Point& point) {
  return Accumulator(emitter, op, point).Run();
}

void EmitPrefix(ValueEmitter& e, const Instruction& op, const Point& point,
                absl::FunctionRef<void(const Point&, const Values&)> store) {
  const int64_t lines = DependenceOf(point).lanes;
  const int64_t length = TapDims(op)[0];
  const int64_t step = PlanTaps(op, lines, e.register_lanes()).lanes;
  const Computation& reducer = *op.callee();

  // Within a vector that lies along the line, each lane gathers twice as many elements per round.
  const auto advance = [&](const Index& start, int64_t count, const Values& before) {
    const std::vector<Read> reads = ReadsOf(e.pool(), op, point, {start + e.pool().Lane(count)});
    Values run = e.EmitReads(reads, lines * count);
    for (int64_t reach = 1; reach < count; reach *= 2) {
      const Values earlier = Shuffle(e, run, count, [&](int64_t i) {
        return (i & ~(reach - 1)) == 0 ? i : (i & ~(reach - 1)) - 1;
      });
      std::vector<llvm::Constant*> takes;
      for (int64_t i = 0; i < count; ++i) {
        takes.push_back(e.scopes().Innermost().getInt1((i & reach) != 0));
      }
      run = EmitSelect(e, llvm::ConstantVector::get(takes), EmitCombine(e, reducer, earlier, run),
                       run);
    }
    const bool is_wider = LanesOf(before[0]) != lines * count;
    const Values carried = is_wider ? Shuffle(e, before, count, [](int64_t) { return 0; }) : before;
    const Values totals = EmitCombine(e, reducer, carried, run);
    store(reads[0].point, totals);
    // Not taken from `totals`, so that a step waits for one op of the step before, and no shuffle.
    return count == 1 ? totals
                      : EmitCombine(e, reducer, carried,
                                    Shuffle(e, run, count, [&](int64_t) { return count - 1; }));
  };

  const int64_t whole = length / step * step;
  const Values initial = InitialValues(e, op, lines * step);
  llvm::IRBuilder<>& b = e.scopes().Innermost();
  const Values totals = e.scopes().Loop(
      b.getInt64(0), b.getInt64(whole), step, initial, [&](llvm::Value* i, const Values& before) {
        return advance(e.scopes().Bind(i, length / step, step), step, before);
      });
  if (whole < length) advance(whole, length - whole, totals);
}

Values EmitCombine(ValueEmitter& emitter, const Computation& reducer, const Values& x,
                   const Values& y) {
  Values arguments = x;
  arguments.insert(arguments.end(), y.begin(), y.end());
  emitter.scopes().Innermost();
  return emitter.elements().Apply(reducer, arguments);
}

Values EmitSelect(ValueEmitter& emitter, llvm::Value* condition, Values on_true,
                  const Values& on_false) {
  llvm::IRBuilder<>& b = emitter.scopes().Innermost();
  for (size_t i = 0; i < on_true.size(); ++i) {
    on_true[i] = b.CreateSelect(condition, on_true[i], on_false[i]);
  }
  return on_true;
}

}  // namespace hlojit
