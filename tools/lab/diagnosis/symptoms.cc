#include "hlojit/tools/lab/diagnosis/symptoms.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "hlojit/tools/lab/diagnosis/advice.h"

namespace hlojit {
namespace {

constexpr int kNone = ErrorFlow::kNone;

// If the shadow takes sqrt(x) and the module cannot, the fault is in whatever made x negative.
void BlameBirth(const Birthplace& found, const ErrorFlow& flow, double weight, Symptoms& symptoms) {
  int node = flow.NodeOf(*found.op, found.array);
  if (node == kNone || flow.nodes()[node].tally == nullptr) return;
  const Instruction* unguarded = PlaceOfLostEpsilon(found, flow.nodes()[node].tally->format);
  const int faulty = FaultyOperand(found);
  const int operand = faulty >= 0 ? flow.NodeOf(*found.op->operand(faulty), 0) : kNone;
  if (unguarded == nullptr && operand != kNone && !symptoms.is_born_in_shadow_too) {
    node = operand;
  } else {
    symptoms.born_at = node = unguarded != nullptr ? flow.NodeOf(*unguarded, 0) : node;
    symptoms.sinks.insert(node);
  }
  symptoms.has_non_finite_fault = true;
  symptoms.seeds.emplace_back(node, weight);
}

// The module's finite result is then only the luck of its roundings.
void BlameLostShadow(const ErrorFlow& flow, double weight, Symptoms& symptoms) {
  const auto lost = std::ranges::find_if(flow.nodes(), [](const ErrorFlow::Node& node) {
    return node.tally != nullptr && node.tally->seen.unmeasured > node.tally->seen.non_finite;
  });
  if (lost == flow.nodes().end()) return;
  symptoms.shadow_lost_at = static_cast<int>(lost - flow.nodes().begin());
  symptoms.sinks.insert(symptoms.shadow_lost_at);
  symptoms.seeds.emplace_back(symptoms.shadow_lost_at, weight);
  symptoms.has_non_finite_fault = symptoms.is_born_in_shadow_too = true;
}

// A decision is itself to blame, unless its operands had lost half of their bits already.
void BlameDecisions(const Evidence& evidence, double weight, Symptoms& symptoms) {
  constexpr size_t kEarliest = 3;
  const auto disputed = absl::MakeSpan(evidence.shadow.disputed()).subspan(0, kEarliest);
  for (const Instruction* decision : disputed) {
    const int node = evidence.flow.NodeOf(*decision, 0);
    const ErrorFlow::Node& operands = evidence.flow.nodes()[node];
    if (operands.error <= std::sqrt(2 * operands.unit)) symptoms.sinks.insert(node);
    symptoms.seeds.emplace_back(node, weight / static_cast<double>(disputed.size()));
  }
}

}  // namespace

std::map<int, double> ErrorsOf(const ResultTallies& results) {
  double largest = 0;
  for (const auto& [index, tally] : results) {
    largest = std::fmax(largest, tally.seen.magnitude / tally.seen.elements);
  }
  std::map<int, double> errors;
  for (const auto& [index, tally] : results) {
    const Statistics& seen = tally.seen;
    // The gradient of a bias that a normalization removes is such a result. Its relative error is
    // enormous, and means nothing.
    const bool is_noise = seen.non_finite == 0 && seen.distance > 0x1p16 * seen.magnitude &&
                          seen.distance / seen.elements < largest / 100;
    if (is_noise) continue;
    errors[index] =
        seen.needlessly_non_finite > 0 ? std::numeric_limits<double>::infinity() : seen.Error();
  }
  return errors;
}

Symptoms FindSymptoms(const Module& module, const Evidence& evidence) {
  Symptoms symptoms;
  const std::optional<Birthplace>& birthplace = evidence.birthplace;
  const bool is_faulty = birthplace && birthplace->is_fault();
  const std::map<int, double> errors = ErrorsOf(evidence.results);
  double of_births = 0, of_lost_shadows = 0, of_decisions = 0;
  for (const auto& [index, tally] : evidence.results) {
    if (!errors.contains(index)) {
      symptoms.noise_results.push_back(index);
      continue;
    }
    const Symptoms::Result result = {index, evidence.flow.NodeOf(*module.entry()->root(), index),
                                     errors.at(index)};
    const bool has_error = result.error > 0 && result.node != kNone;
    if (has_error) symptoms.results.push_back(result);
    // Each result weighs as much as its relative error. Beyond 1, it cannot get any more wrong.
    const double weight = std::min(result.error, 1.0);
    const double with_same_decisions = evidence.shadow.results().at(index).seen.Error();
    if (is_faulty && tally.seen.non_finite > 0) {
      ++of_births;
      symptoms.is_born_in_shadow_too |= tally.seen.non_finite > tally.seen.needlessly_non_finite;
    } else if (tally.seen.unmeasured > tally.seen.non_finite) {
      ++of_lost_shadows;
    } else if (has_error && !evidence.shadow.disputed().empty() &&
               weight > 4 * with_same_decisions && !evidence.reference.empty()) {
      of_decisions += weight;
    } else if (has_error) {
      symptoms.seeds.emplace_back(result.node, weight);
    }
  }
  if (birthplace && of_births > 0) BlameBirth(*birthplace, evidence.flow, of_births, symptoms);
  if (of_lost_shadows > 0) BlameLostShadow(evidence.flow, of_lost_shadows, symptoms);
  if (of_decisions > 0) BlameDecisions(evidence, of_decisions, symptoms);
  double total = 0;
  for (const auto& [node, weight] : symptoms.seeds) total += weight;
  for (auto& [node, weight] : symptoms.seeds) weight /= total;
  return symptoms;
}

}  // namespace hlojit
