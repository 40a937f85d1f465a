#include "hlojit/tools/lab/diagnosis/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/diagnosis/advice.h"

namespace hlojit {
namespace {

using Node = ErrorFlow::Node;

constexpr int kNone = ErrorFlow::kNone;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kMaxChecks = 3;
// Leaving out the ops with less changes no figure that a report shows.
constexpr double kLeastShare = 1e-6;
// A line with less is neither checked nor advised on, unless it is the first.
constexpr double kNotableShare = 0.1;
// So many roundings of a result's own type are never a fault.
constexpr double kOrdinaryRoundings = 16;

double ErrorOf(const Statistics& seen) {
  return seen.needlessly_non_finite > 0 ? kInfinity : seen.Error();
}

// The gradient of a bias that a normalization removes is such a result. Its relative error is
// enormous, and means nothing.
bool IsNoise(const Statistics& seen, double largest_result) {
  return seen.non_finite == 0 && seen.distance > 0x1p16 * seen.magnitude &&
         seen.distance / seen.elements < largest_result / 100;
}

}  // namespace

Ranking::Ranking(Subject& subject, const WatchedShadow& shadow, const ErrorFlow& flow,
                 const std::optional<Birthplace>& birthplace, SourceLines& sources)
    : subject_(subject), shadow_(shadow), flow_(flow), birthplace_(birthplace), sources_(sources) {
  FindResults();
  double total = 0;
  for (const auto& [node, weight] : seeds_) total += weight;
  for (auto& [node, weight] : seeds_) weight /= total;
  passes_ = flow.Trace(seeds_, {born_at_});
  for (int i = 0; i < std::ssize(passes_); ++i) {
    shares_.push_back(passes_[i] * (i == born_at_ ? 1 : flow.nodes()[i].kept));
  }
  GroupByLine();
  is_clean_ = is_clean_ && IsWithinTolerance();
}

// Each result weighs as much as its relative error. Beyond 1, it cannot get any more wrong.
void Ranking::FindResults() {
  double largest = 0, non_finite_results = 0;
  for (const auto& [index, tally] : shadow_.results()) {
    largest = std::fmax(largest, tally.seen.magnitude / tally.seen.elements);
  }
  const bool has_faulty_birth =
      birthplace_ && (birthplace_->birth.is_nan || !birthplace_->is_deliberate);
  for (const auto& [index, tally] : shadow_.results()) {
    const Result result = {index, flow_.NodeOf(*subject_.module().entry()->root(), index),
                           ErrorOf(tally.seen)};
    if (IsNoise(tally.seen, largest)) {
      noise_results_.push_back(index);
      continue;
    }
    if (result.error > 0 && result.node != kNone) results_.push_back(result);
    if (has_faulty_birth && tally.seen.non_finite > 0) {
      ++non_finite_results;
      is_born_in_shadow_too_ |= tally.seen.non_finite > tally.seen.needlessly_non_finite;
    } else if (result.error > 0 && result.node != kNone) {
      seeds_.emplace_back(result.node, std::min(result.error, 1.0));
    }
  }
  if (non_finite_results > 0) SeedBirthplace(non_finite_results);
}

// If the shadow takes sqrt(x) and the module cannot, the fault is in whatever made x negative.
void Ranking::SeedBirthplace(double weight) {
  is_clean_ = false;
  const Instruction& op = *birthplace_->op;
  int node = flow_.NodeOf(op, birthplace_->array);
  if (node == kNone || flow_.nodes()[node].tally == nullptr) return;
  const Instruction* unguarded =
      PlaceOfLostEpsilon(*birthplace_, flow_.nodes()[node].tally->format);
  const int faulty = FaultyOperand(*birthplace_);
  const int operand = faulty >= 0 ? flow_.NodeOf(*op.operand(faulty), 0) : kNone;
  if (unguarded == nullptr && operand != kNone && !is_born_in_shadow_too_) {
    node = operand;
  } else {
    born_at_ = node = unguarded != nullptr ? flow_.NodeOf(*unguarded, 0) : node;
  }
  seeds_.emplace_back(node, weight);
}

void Ranking::SortLines() {
  std::ranges::sort(lines_, {}, [](const Line& x) { return std::pair(-x.share, x.nodes[0]); });
}

void Ranking::GroupByLine() {
  std::vector<int> order;
  for (int i = 0; i < std::ssize(shares_); ++i) {
    if (shares_[i] >= kLeastShare && flow_.nodes()[i].tally != nullptr) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-shares_[i], i); });
  std::map<LineKey, size_t> positions;
  for (const int node : order) {
    SourceLine source = sources_.Of(*flow_.nodes()[node].op);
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
    const double unit = flow_.nodes()[i].operand_unit;
    if (unit > 0) strictness += shares_[i] / std::sqrt(2 * unit);
  }
  return std::ranges::all_of(results_, [&](const Result& result) {
    if (const auto& tolerance = subject_.options().tolerance) return result.error <= *tolerance;
    const int bits = shadow_.results().at(result.index).format.mantissa_bits + 1;
    return result.error <= std::min(std::ldexp(kOrdinaryRoundings, -bits), 0.25) ||
           (result.error * strictness <= 1 && result.error < 1);
  });
}

// An exact value is of no use if its type cannot hold it, so its users have to be exact too. Gives
// the nodes that are out of range.
absl::flat_hash_set<int> Ranking::ExtendWhileOutOfRange(absl::flat_hash_set<int>& exact) const {
  absl::flat_hash_set<int> out_of_range;
  for (bool changed = true; std::exchange(changed, false);) {
    for (int i = 0; i < std::ssize(flow_.nodes()); ++i) {
      const Node& node = flow_.nodes()[i];
      for (const ErrorFlow::Input& input : node.inputs) {
        if (out_of_range.contains(input.node)) exact.insert(i);
      }
      const bool is_out =
          node.tally == nullptr || i == born_at_ ||
          node.tally->seen.out_of_range > 4 * node.unit * node.tally->seen.magnitude;
      if (is_out && exact.contains(i)) changed |= out_of_range.insert(i).second;
    }
  }
  return out_of_range;
}

absl::Status Ranking::Check(Line& line) {
  absl::flat_hash_set<int> exact;
  for (const int node : line.nodes) {
    if (shares_[node] >= shares_[line.nodes[0]] / 10) exact.insert(node);
  }
  // Only the first birth has any blame, but the line may have more, as exp(a) + exp(b) does.
  for (int i = 0; i < std::ssize(flow_.nodes()) && line.nodes[0] == born_at_; ++i) {
    const Node& node = flow_.nodes()[i];
    if (node.tally != nullptr && node.tally->seen.overflows > 0 &&
        KeyOf(sources_.Of(*node.op)) == KeyOf(line.source)) {
      exact.insert(i);
    }
  }
  const absl::flat_hash_set<int> out_of_range = ExtendWhileOutOfRange(exact);
  OpSet ops;
  for (const int node : exact) {
    if (flow_.nodes()[node].tally != nullptr) ops.insert(flow_.nodes()[node].op);
  }
  Shadow trial(subject_.options().run, std::move(ops));
  HLOJIT_RETURN_IF_ERROR(trial.Run(
      subject_, absl::StrCat("making ", line.source.file, ":", line.source.line, " exact")));

  double before = 0, after = 0, worst = 0;
  for (const Result& result : results_) {
    const double error =
        out_of_range.contains(result.node) ? 0 : ErrorOf(trial.results().at(result.index).seen);
    worst = std::max(worst, error);
    before += std::min(result.error, 1.0);
    after += std::min(error / (std::isinf(result.error) ? 1 : std::max(result.error, 1.0)), 1.0);
  }
  // An exact op also mends the errors that come to it from other lines, which are not its share.
  absl::flat_hash_set<int> sinks = exact;
  sinks.insert(born_at_);
  const std::vector<double> reached = flow_.Trace(seeds_, sinks);
  double mended = 0;
  for (int i = 0; i < std::ssize(reached); ++i) mended += exact.contains(i) ? reached[i] : 0;
  // Where several births spoil a result, mending one shows no gain, but is needed all the same.
  if (std::isinf(worst) && line.nodes[0] == born_at_) after = 0;
  line.share = std::max(1 - after / before, 0.0) * std::fmin(line.estimate / mended, 1);
  line.error_if_exact = worst;
  return absl::OkStatus();
}

absl::Status Ranking::Check() {
  if (is_born_in_shadow_too_ || results_.empty()) return absl::OkStatus();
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
  const std::vector<Node>& nodes = flow_.nodes();
  if (is_clean_ || is_born_in_shadow_too_ || std::ranges::none_of(nodes, &Node::is_sampled)) {
    return false;
  }
  double doubtful = 0;
  for (const Line& line : lines_) {
    if (line.error_if_exact) doubtful += std::max(line.estimate - 2 * line.share, 0.0);
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    // More passes than trips: the error has come in on a trip that was not seen.
    const bool has_jumped = passes_[i] > 8 * shadow_.RunsOf(nodes[i].op->parent());
    if (nodes[i].is_unexplained && i != born_at_) doubtful += passes_[i];
    if (nodes[i].is_sampled && has_jumped) doubtful += shares_[i];
  }
  for (const auto& [node, weight] : seeds_) {
    const auto result = std::ranges::find(results_, node, &Result::node);
    const double expected = result != results_.end() ? std::min(result->error, 1.0) : 0;
    const bool is_missed = nodes[node].error == 0 || nodes[node].error < expected / 16;
    if (node != born_at_ && nodes[node].is_sampled && is_missed) doubtful += weight;
  }
  return doubtful > 0.25;
}

std::vector<LineDiagnosis> Ranking::Lines() const {
  std::vector<LineDiagnosis> found;
  for (const Line& line : lines_) {
    const int culprit = line.nodes[0];
    const Node& node = flow_.nodes()[culprit];
    auto [cause, advice] = culprit == born_at_
                               ? Explain(*birthplace_, node.tally->format)
                               : Explain(node, passes_[culprit], shadow_.RunsOf(node.op->parent()));
    const bool is_notable = found.empty() || line.share >= kNotableShare || culprit == born_at_;
    if (is_clean_ || !is_notable) advice.clear();
    found.push_back({line.source, std::min(line.share, 1.0), line.error_if_exact, PlaceOf(*node.op),
                     IsBackward(*node.op), std::move(cause), std::move(advice)});
  }
  return found;
}

}  // namespace hlojit
