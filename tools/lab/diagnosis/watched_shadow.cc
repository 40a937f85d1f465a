#include "hlojit/tools/lab/diagnosis/watched_shadow.h"

#include <algorithm>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/tools/lab/wide/ops.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Values;

// A budget is shared among all the ops, and each gets at least its least. So a small module is
// seen whole, and a large one costs about a millisecond and then what its size warrants.
struct Budget {
  int64_t total;
  int64_t least;
  int64_t ForEachOf(int64_t ops) const { return std::max(total / ops, least); }
};
constexpr Budget kEntryElements = {1 << 17, 128};
constexpr Budget kLoopElements = {1 << 13, 32};
// So many of a body's first runs are all seen, and later ones ever more rarely.
constexpr Budget kFirstRuns = {1 << 10, 2};

// A part of an array may have another error than the whole. Other data movement keeps it.
bool IsMeasured(const Instruction& op) {
  if (op.is(kSlice) || op.is(kDynamicSlice) || op.is(kGather)) return true;
  return !op.has(kMovesData) && !op.is(kConstant) && !wide::PairsComplexParts(op);
}

// The format that the op itself rounds to.
NumberFormat RoundedFormat(const Instruction& op, ElementType type) {
  NumberFormat own = NumberFormat::Of(type);
  if (!op.is(kReducePrecision)) return own;
  const auto& attrs = op.attrs<ReducePrecisionAttrs>();
  const int exponent_bits = std::min(attrs.exponent_bits, FormatOf(type).exponent_bits);
  const int mantissa_bits = std::min(attrs.mantissa_bits, own.mantissa_bits);
  return NumberFormat::Parse(absl::StrCat("e", exponent_bits, "m", mantissa_bits)).value_or(own);
}

}  // namespace

WatchedShadow::WatchedShadow(const Subject& subject, bool is_exhaustive)
    : Shadow(subject.options().run),
      entry_(subject.module().entry()),
      is_exhaustive_(is_exhaustive) {
  for (const Computation* computation : subject.module().PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) {
      watched_ops_ += IsFloat(op->type()) && IsMeasured(*op) && !op->is(kGetTupleElement) ? 1 : 0;
    }
  }
}

double WatchedShadow::FirstRuns() const {
  return static_cast<double>(kFirstRuns.ForEachOf(watched_ops_));
}

const Tally* WatchedShadow::Find(const Instruction& op, int array) const {
  const auto found = tallies_.find(std::pair(&op, array));
  return found != tallies_.end() ? &found->second : nullptr;
}

double WatchedShadow::RunsOf(const Computation& computation) const {
  const auto found = visits_.find(&computation);
  return found != visits_.end() ? found->second.runs : 1;
}

void WatchedShadow::Watch(Builder& b, Sampler& sampler, const Watched& watched,
                          const Visits& visits) {
  const auto sample = [&](Instruction* x) { return x != nullptr ? sampler.Sample(x) : nullptr; };
  const Shadowed& whole = watched.array;
  const Shadowed part = {sample(whole.real), sample(whole.shadow), sample(whole.low)};
  const double scale = static_cast<double>(whole.real->shape().element_count()) /
                       static_cast<double>(part.real->shape().element_count());
  watched.tally->is_sampled = scale > 1;
  Observe(b, part, sample(watched.choice), *watched.tally,
          [scale, &visits] { return scale * visits.weight; });
}

// The compiler schedules first what the first side effect needs. So the latest array goes first,
// and the steps that lead to it stay together, and share a kernel as they do in a plain call.
void WatchedShadow::WatchEntry(Builder& b) {
  if (!entry_sampler_) {
    entry_sampler_.emplace(b, kEntryElements.ForEachOf(watched_ops_), /*is_called=*/false);
  }
  Visits& visits = visits_[entry_];
  for (; !visits.watched.empty(); visits.watched.pop_back()) {
    Watch(b, *entry_sampler_, visits.watched.back(), visits);
  }
}

void WatchedShadow::WatchDecision(Builder& b, const ShadowStep& step) {
  // A vector may be a batch of solvers. In f64 it is more often a series that runs until its terms
  // are below the last bit, where the shadow always disagrees.
  const Shape& shape = step.op.operand(0)->shape();
  if (shape.rank() > (NeedsPair(shape.type()) ? 0 : 1)) return;
  const Expr differs = Expr(b, wide::Decide(b, step)) != Expr(b, step.results[0].real);
  Visits& visits = visits_[&step.op.parent()];
  visits.decisions.push_back(&step.op);
  visits.disputes.push_back(b.Reduce(differs.get(), b.Scalar(ElementType::kPred, 0),
                                     Sequence(shape.rank()), b.Reducer(kOr, ElementType::kPred)));
}

void WatchedShadow::ReportDisputes(Builder& b, const Visits& visits) {
  if (visits.disputes.empty()) return;
  Builder report = b.NewComputation("report");
  Notify(report, {report.Parameter(TupleOfShapes(visits.disputes))},
         [this, &visits](const CustomCall& call) {
           for (size_t i = 0; i < call.operands.size(); ++i) {
             const bool is_new = std::ranges::count(disputed_, visits.decisions[i]) == 0;
             if (call.operands[i].As<bool>()->front() && is_new)
               disputed_.push_back(visits.decisions[i]);
           }
         });
  Expr any(b, b.Scalar(ElementType::kPred, 0));
  for (Instruction* dispute : visits.disputes) any = any | Expr(b, dispute);
  If(any, report.Finish(report.Tuple({})), visits.disputes);
}

void WatchedShadow::AddShadows(Builder& b, ShadowStep& step) {
  Shadow::AddShadows(b, step);
  const Instruction& op = step.op;
  const bool is_rounded = simulator().Changes(op);
  if (IsDecision(op)) return WatchDecision(b, step);
  if (is_in_condition() || (!IsMeasured(op) && !is_rounded)) return;
  Visits& visits = visits_[&op.parent()];
  for (int i = 0; i < std::ssize(step.results); ++i) {
    Shadowed x = step.results[i];
    if (x.shadow == nullptr || x.real->shape().element_count() == 0) continue;
    const ElementType type = ComponentType(x.real->type());
    for (Instruction** part : {&x.real, &x.shadow, &x.low}) {
      if (*part != nullptr) *part = b.BitcastConvert(*part, ComponentType((*part)->type()));
    }
    Tally& tally = tallies_[{&op, i}] = {
        simulator().FormatOfResult(op).value_or(RoundedFormat(op, type)), is_rounded};
    visits.tallies.push_back(&tally);
    Instruction* choice = op.is(kSelect) ? step.operands[0].real : nullptr;
    if (is_exhaustive_) {
      Observe(b, x, choice, tally, [] { return 1.0; });
    } else {
      visits.watched.push_back({x, choice, &tally});
    }
  }
  // A kernel may end here. To wait any longer would keep large arrays alive.
  const bool is_light = op.has(kElementwise) || op.has(kMovesData) || op.is(kReduce);
  if (&op.parent() == entry_ && !is_light) WatchEntry(b);
}

// Run number n is seen with a chance of FirstRuns() / n, and then stands for the inverse of that.
// All its measuring is in one branch, so that the other runs pay only for a test.
void WatchedShadow::AfterCallee(Builder& b, const Computation& computation) {
  Visits& visits = visits_[&computation];
  ReportDisputes(b, visits);
  if (visits.watched.empty()) return;
  const Expr n = Expr(b, progress().runs.at(&computation)).Convert(ElementType::kF64) + 1;
  Builder probe = b.NewComputation("probe");
  Sampler sampler(probe, kLoopElements.ForEachOf(watched_ops_), /*is_called=*/true);
  Notify(probe, {sampler.Import(n.get())}, [this, &visits](const CustomCall& call) {
    visits.weight = std::max(1.0, call.operands[0].As<double>()->front() / FirstRuns());
  });
  for (const Watched& watched : visits.watched) {
    Watch(probe, sampler, watched, visits);
  }
  const Expr spread = n * std::numbers::phi;
  If((spread - Op(kFloor, spread)) * n < FirstRuns(), sampler.FinishCalled(), sampler.captures());
}

void WatchedShadow::AfterEntry(Builder& b) {
  WatchEntry(b);
  ReportDisputes(b, visits_[entry_]);
  for (const auto& [inner, runs] : progress().runs) {
    Notify(b, {runs}, [this, &visits = visits_[inner]](const CustomCall& call) {
      visits.runs = static_cast<double>(call.operands[0].As<int64_t>()->front());
      for (Tally* tally : visits.tallies) {
        tally->is_sampled |= !is_exhaustive_ && visits.runs > FirstRuns();
      }
    });
  }
}

}  // namespace hlojit
