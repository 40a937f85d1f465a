// Emits a running total, such as a cumulative sum, which takes each element once.
//
// If vectors run across several lines, each lane simply keeps its line's total. If they run along
// one line, a vector is first summed within itself, in rounds that double their reach, and is then
// added to the total of all before it:
//
//   [a, b, c, d]  =>  [a, a+b, c, c+d]  =>  [a, a+b, a+b+c, a+b+c+d]
//
// A long sum goes in the blocks of reduction_loops.h. Each of its elements is then the total so far
// within its block, joined to a `base` that holds all the blocks before.
#include "hlojit/codegen/emit/kernels/prefix_emitter.h"

#include "hlojit/codegen/emit/kernels/totals.h"
#include "hlojit/codegen/plan/loops/access_summary.h"

namespace hlojit {
namespace {

class PrefixEmitter {
 public:
  PrefixEmitter(ValueEmitter& emitter, const Instruction& op, const Point& point,
                absl::FunctionRef<void(const Point&, const Values&)> store)
      : e_(emitter),
        op_(op),
        point_(point),
        store_(store),
        totals_(emitter, op, AsPrefix(op)->reversed),
        takes_initial_last_(AsPrefix(op)->reversed && !totals_.monoid()),
        lines_(DependenceOf(point).lanes),
        length_(TapDims(op)[0]),
        step_(PlanReductionLoop(op, lines_, emitter.register_lanes()).lanes),
        whole_(length_ / step_ * step_),
        loops_(PlanReductionLoops({whole_}, step_, totals_.is_float_sum())) {}

  void Run() {
    const int64_t lanes = lines_ * step_;
    const Values start = takes_initial_last_ ? totals_.Empty(lanes) : totals_.Initial(lanes);
    const Values total = EmitLoops(0, e_.scopes().Innermost().getInt64(0), {}, start);
    if (whole_ == length_) return;
    const int64_t rest = length_ - whole_;
    EmitStep(whole_, rest, {}, EmitShuffle(e_, total, rest, [](int64_t) { return 0; }));
  }

 private:
  // The outermost loop has no base.
  Values OnBase(const Values& base, const Values& total) {
    return base.empty() ? total : totals_.Join(base, total);
  }

  Values EmitLoops(size_t level, llvm::Value* begin, const Values& base, const Values& start) {
    return EmitReductionLoop(
        e_, loops_[level], begin, whole_, start, [&](llvm::Value* i, const Values& before) {
          if (level + 1 == loops_.size()) {
            return EmitStep(e_.scopes().Bind(i, whole_ / step_, step_), step_, base, before);
          }
          const Values inner_base = OnBase(base, before);
          return totals_.Join(before,
                              EmitLoops(level + 1, i, inner_base, totals_.Empty(lines_ * step_)));
        });
  }

  // Takes `count` taps from `first` on, and returns the total after them.
  Values EmitStep(const Index& first, int64_t count, const Values& base, const Values& before) {
    const std::vector<Read> reads =
        ReadsOf(e_.pool(), op_, point_, {first + e_.pool().Lane(count)});
    const Values run = ScanLanes(e_.EmitReads(reads, lines_ * count), count);
    Values after = totals_.Join(before, run);
    Values results = totals_.Results(OnBase(base, after));
    if (takes_initial_last_) {
      results = EmitCombine(e_, *op_.callee(), totals_.Initial(lines_ * count), results);
    }
    store_(reads[0].point, results);
    if (count == 1) return after;
    // Not taken from `after`, so that a step waits for one op of the step before, and no shuffle.
    return totals_.Join(before, EmitShuffle(e_, run, count, [&](int64_t) { return count - 1; }));
  }

  // Within a vector that lies along the line, each lane gathers twice as many taps per round.
  Values ScanLanes(Values run, int64_t count) {
    for (int64_t reach = 1; reach < count; reach *= 2) {
      const Values earlier = EmitShuffle(e_, run, count, [&](int64_t i) {
        return (i & ~(reach - 1)) == 0 ? i : (i & ~(reach - 1)) - 1;
      });
      std::vector<llvm::Constant*> takes;
      for (int64_t i = 0; i < count; ++i) {
        takes.push_back(e_.scopes().Innermost().getInt1((i & reach) != 0));
      }
      run = EmitSelect(e_, llvm::ConstantVector::get(takes), totals_.Join(earlier, run), run);
    }
    return run;
  }

  ValueEmitter& e_;
  const Instruction& op_;
  const Point& point_;
  const absl::FunctionRef<void(const Point&, const Values&)> store_;
  Totals totals_;
  // The initial value stands before every element, and so after every tap that runs backwards.
  const bool takes_initial_last_;
  const int64_t lines_;
  const int64_t length_;
  const int64_t step_;
  const int64_t whole_;  // The taps that fill whole steps.
  const std::vector<ReductionLoop> loops_;
};

}  // namespace

void EmitPrefix(ValueEmitter& emitter, const Instruction& op, const Point& point,
                absl::FunctionRef<void(const Point&, const Values&)> store) {
  PrefixEmitter(emitter, op, point, store).Run();
}

}  // namespace hlojit
