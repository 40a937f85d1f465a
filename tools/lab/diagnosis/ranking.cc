#include "hlojit/tools/lab/diagnosis/ranking.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/reports/wording.h"

namespace hlojit {
namespace {

using Node = ErrorFlow::Node;

constexpr size_t kMaxChecks = 3;
// Leaving out the ops with less changes no figure that a report shows.
constexpr double kLeastShare = 1e-6;
// A line with less is neither checked nor advised on, unless it is the first.
constexpr double kNotableShare = 0.1;
// So many roundings of a result's own type are never a fault.
constexpr double kOrdinaryRoundings = 16;

}  // namespace

Ranking::Ranking(Subject& subject, const Evidence& evidence, SourceLines& sources)
    : subject_(subject),
      evidence_(evidence),
      nodes_(evidence.flow.nodes()),
      sources_(sources),
      symptoms_(FindSymptoms(subject.module(), evidence)),
      passes_(TraceBlame(evidence.flow, symptoms_.seeds, symptoms_.sinks)) {
  for (int i = 0; i < std::ssize(nodes_); ++i) {
    shares_.push_back(passes_[i] * (symptoms_.sinks.contains(i) ? 1 : nodes_[i].kept));
  }
  GroupByLine();
  is_clean_ = !symptoms_.has_non_finite_fault && IsWithinTolerance();
}

void Ranking::SortLines() {
  std::ranges::sort(lines_, {}, [](const Line& x) { return std::pair(-x.share, x.nodes[0]); });
}

void Ranking::GroupByLine() {
  std::vector<int> order;
  for (int i = 0; i < std::ssize(shares_); ++i) {
    const bool is_an_op = nodes_[i].tally != nullptr || symptoms_.sinks.contains(i);
    if (shares_[i] >= kLeastShare && is_an_op) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-shares_[i], i); });
  std::map<LineKey, size_t> positions;
  for (const int node : order) {
    SourceLine source = sources_.Of(*nodes_[node].op);
    const auto [entry, is_new] = positions.try_emplace(KeyOf(source), lines_.size());
    if (is_new) lines_.push_back({std::move(source)});
    Line& line = lines_[entry->second];
    line.nodes.push_back(node);
    line.share = line.estimate += shares_[node];
  }
  SortLines();
}

bool Ranking::IsWithinTolerance() const {
  // Each op may cost a result half of its format's bits, so a bf16 product may cost it more than an
  // f32 subtraction.
  double strictness = 0;
  for (size_t i = 0; i < shares_.size(); ++i) {
    const double unit = nodes_[i].operand_unit;
    if (unit > 0) strictness += shares_[i] / std::sqrt(2 * unit);
  }
  return std::ranges::all_of(symptoms_.results, [&](const Symptoms::Result& result) {
    if (const auto& tolerance = subject_.options().tolerance) return result.error <= *tolerance;
    const int bits = evidence_.results.at(result.index).format.mantissa_bits + 1;
    return result.error <= std::min(std::ldexp(kOrdinaryRoundings, -bits), 0.25) ||
           (result.error * strictness <= 1 && result.error < 1);
  });
}

bool Ranking::IsOutOfRange(int node) const {
  const Tally* tally = nodes_[node].tally;
  return node == symptoms_.born_at ||
         (tally != nullptr && tally->seen.RangeError() > 4 * nodes_[node].unit);
}

// An exact value is of no use if its type cannot hold it: because it is out of range, or because
// rounding it once is all that the op does wrong. Then its users have to be exact too. Gives the
// nodes that cannot hold their values.
NodeSet Ranking::AddUsers(NodeSet& exact) const {
  NodeSet unheld;
  for (const int i : exact) {
    const Node& node = nodes_[i];
    if (!node.is_carried && node.rounding > node.local_error() / 2) unheld.insert(i);
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      const auto is_unheld = [&](const ErrorFlow::Input& x) { return unheld.contains(x.node); };
      const bool is_user = std::ranges::any_of(nodes_[i].inputs, is_unheld);
      if (is_user) exact.insert(i);
      const bool is_copy = nodes_[i].tally == nullptr || nodes_[i].op->has(kMovesData);
      if ((is_user && is_copy) || (exact.contains(i) && IsOutOfRange(i))) {
        changed |= unheld.insert(i).second;
      }
    }
  }
  return unheld;
}

NodeSet Ranking::CulpritsOf(const Line& line) const {
  NodeSet culprits;
  for (const int node : line.nodes) {
    if (shares_[node] >= shares_[line.nodes[0]] / 10) culprits.insert(node);
  }
  // Only the first birth has any blame, but the line may have more, as exp(a) + exp(b) does.
  for (int i = 0; i < std::ssize(nodes_) && line.nodes[0] == symptoms_.born_at; ++i) {
    const Tally* tally = nodes_[i].tally;
    if (tally != nullptr && tally->seen.needlessly_non_finite + tally->seen.underflows > 0 &&
        KeyOf(sources_.Of(*nodes_[i].op)) == KeyOf(line.source)) {
      culprits.insert(i);
    }
  }
  return culprits;
}

// An exact op also mends the errors that come to it from other lines, which are not its share.
double Ranking::OwnPart(const Line& line, const NodeSet& exact) const {
  NodeSet sinks = symptoms_.sinks;
  sinks.insert(exact.begin(), exact.end());
  const std::vector<double> reached = TraceBlame(evidence_.flow, symptoms_.seeds, sinks);
  double mended = 0;
  for (int i = 0; i < std::ssize(reached); ++i) mended += exact.contains(i) ? reached[i] : 0;
  return std::fmin(line.estimate / mended, 1);
}

absl::Status Ranking::Check(Line& line) {
  const NodeSet culprits = CulpritsOf(line);
  NodeSet exact = culprits;
  const NodeSet unheld = AddUsers(exact);
  // No run can show a gain in a result that cannot hold its exact value.
  std::vector<Symptoms::Result> results = symptoms_.results;
  std::erase_if(results, [&](const auto& result) { return unheld.contains(result.node); });
  if (2 * results.size() <= symptoms_.results.size()) return absl::OkStatus();
  OpSet ops;
  for (const int node : exact) {
    if (nodes_[node].tally != nullptr || culprits.contains(node)) ops.insert(nodes_[node].op);
  }
  Shadow trial(subject_.options().run, std::move(ops), &evidence_.reference);
  const absl::Status status = trial.Run(subject_, "checking " + DescribeBriefly(line.source));
  if (!status.ok()) return absl::IsDeadlineExceeded(status) ? absl::OkStatus() : status;

  std::map<int, double> errors = ErrorsOf(trial.results());
  double before = 0, after = 0, worst = 0;
  for (const Symptoms::Result& result : results) {
    const double error = errors[result.index];
    worst = std::max(worst, error);
    before += std::min(result.error, 1.0);
    after += std::min(error / (std::isinf(result.error) ? 1 : std::max(result.error, 1.0)), 1.0);
  }
  // Where several births spoil a result, mending one shows no gain, but is needed all the same.
  if (std::isinf(worst) && line.nodes[0] == symptoms_.born_at) after = 0;
  // Values that are out of range stay so in their users, whose errors are then this line's too.
  const NodeSet& mended = IsOutOfRange(line.nodes[0]) ? culprits : exact;
  line.share = std::max(1 - after / before, 0.0) * OwnPart(line, mended);
  line.error_if_exact = worst;
  return absl::OkStatus();
}

absl::Status Ranking::Check() {
  if (symptoms_.is_born_in_shadow_too || symptoms_.results.empty()) return absl::OkStatus();
  double unexplained = 1;
  size_t checked = 0;
  for (; checked < std::min(lines_.size(), kMaxChecks); ++checked) {
    if (std::min(lines_[checked].estimate, unexplained) < kNotableShare && unexplained < 0.5) break;
    HLOJIT_RETURN_IF_ERROR(Check(lines_[checked]));
    unexplained -= lines_[checked].share;
  }
  const absl::Span<Line> others = absl::MakeSpan(lines_).subspan(checked);
  double estimated = 0;
  for (const Line& line : others) estimated += line.estimate;
  for (Line& line : others) line.share *= std::clamp(unexplained / estimated, 0.0, 1.0);
  for (const Line& line : lines_) {
    for (const int node : line.nodes) shares_[node] *= line.share / line.estimate;
  }
  SortLines();
  return absl::OkStatus();
}

bool Ranking::NeedsCloserLook() const {
  if (is_clean_ || symptoms_.is_born_in_shadow_too ||
      std::ranges::none_of(nodes_, &Node::is_sampled)) {
    return false;
  }
  double doubtful = 0;
  for (const Line& line : lines_) {
    if (line.error_if_exact) doubtful += std::max(line.estimate - 2 * line.share, 0.0);
  }
  for (size_t i = 0; i < nodes_.size(); ++i) {
    // More passes than trips: the error has come in on a trip that was not seen.
    const bool has_jumped = passes_[i] > 8 * evidence_.shadow.RunsOf(nodes_[i].op->parent());
    if (nodes_[i].is_unexplained && i != symptoms_.born_at) doubtful += passes_[i];
    if (nodes_[i].is_sampled && has_jumped) doubtful += shares_[i];
  }
  for (const auto& [node, weight] : symptoms_.seeds) {
    const auto result = std::ranges::find(symptoms_.results, node, &Symptoms::Result::node);
    const double expected = result != symptoms_.results.end() ? std::min(result->error, 1.0) : 0;
    const bool is_missed = nodes_[node].error == 0 || nodes_[node].error < expected / 16;
    if (node != symptoms_.born_at && nodes_[node].is_sampled && is_missed) doubtful += weight;
  }
  return doubtful > 0.25;
}

Explanation Ranking::ExplanationOf(int culprit) const {
  const Node& node = nodes_[culprit];
  if (evidence_.birthplace && culprit == symptoms_.born_at) {
    return Explain(*evidence_.birthplace, node.tally->format);
  }
  if (culprit == symptoms_.shadow_lost_at) return ExplainLostShadow(*node.op);
  if (IsDecision(*node.op)) return ExplainDecision(*node.op);
  return Explain(node, passes_[culprit], evidence_.shadow.RunsOf(node.op->parent()));
}

std::vector<LineDiagnosis> Ranking::Lines() const {
  std::vector<LineDiagnosis> found;
  for (const Line& line : lines_) {
    const int culprit = line.nodes[0];
    const Node& node = nodes_[culprit];
    auto [cause, advice] = ExplanationOf(culprit);
    const bool is_notable = found.empty() || culprit == symptoms_.born_at ||
                            (line.share >= kNotableShare && found.size() < kMaxChecks);
    if (is_clean_ || !is_notable) advice.clear();
    found.push_back({line.source, std::min(line.share, 1.0), line.error_if_exact, PlaceOf(*node.op),
                     IsBackward(*node.op), std::move(cause), std::move(advice)});
  }
  return found;
}

}  // namespace hlojit
