#include "hlojit/tools/lab/diagnosis/figures.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "hlojit/tools/lab/diagnosis/blind_spots.h"
#include "hlojit/tools/lab/reports/wording.h"
#include "hlojit/tools/lab/wide/ops.h"

namespace hlojit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
// With every result closer than this, an overflow on the way was a mask's, or no worse.
constexpr double kHarmfulError = 0.1;
// An op that loses no more than this many roundings' worth is not remarked on.
constexpr double kOrdinaryRoundings = 32;

double RelativeError(const Statistics& seen, bool counts_overflow) {
  if (seen.needlessly_non_finite > 0 && counts_overflow) return kInfinity;
  return seen.unmeasured > 0 && seen.magnitude == 0 ? kUnknown : seen.Error();
}

// Empty if the error of this result is known.
std::string WhyUnknown(const Statistics& seen, const Instruction* blind_spot, double measured) {
  if (measured == kInfinity) return "";
  if (blind_spot != nullptr) return "the shadow cannot follow " + Describe(PlaceOf(*blind_spot));
  if (seen.unmeasured == 0) return "";
  std::string reason = seen.non_finite < seen.unmeasured
                           ? "the shadow is not finite"
                           : "it is not finite, and nor is the shadow";
  if (seen.magnitude == 0) return reason;
  absl::StrAppendFormat(&reason, ", in %.0f of %.0f numbers; the error of the others is %s",
                        seen.unmeasured, seen.elements, ErrorText(measured));
  return reason;
}

InstructionDiagnosis Interpret(const ErrorFlow::Node& node, double runs, bool counts_overflow) {
  const Statistics& seen = node.tally->seen;
  const NumberFormat& format = node.tally->format;
  // A sample that has seen an event stands for at least one.
  const auto count = [](double x) { return static_cast<int64_t>(std::ceil(x - 1e-3)); };
  InstructionDiagnosis found{
      .place = PlaceOf(*node.op),
      .format = format.name,
      .local_error = node.local_error(),
      .total_error = RelativeError(seen, counts_overflow),
      .cancelled_bits = std::min<double>(std::log2(node.cancellation), format.mantissa_bits + 1),
      .smallest = seen.largest > 0 ? seen.smallest : 0,
      .largest = seen.largest,
      .elements = count(seen.elements),
      .overflows = count(seen.overflows),
      .underflows = count(seen.underflows),
      .nans = count(seen.nans),
      .is_sampled = node.is_sampled};
  // What is carried keeps each trip's error, up to what it is seen to have.
  if (node.is_carried) found.local_error *= runs;
  found.local_error = std::fmin(found.local_error, std::max(found.total_error, node.rounding));
  const bool overflows_first = seen.overflows > 0 && node.out_of_range > node.error / 2;
  if (overflows_first && counts_overflow) found.local_error = kInfinity;
  return found;
}

// An unknown error could be any, but points to no remedy. It ranks between zero and all others.
double RankOf(double error) {
  return std::isnan(error) ? std::numeric_limits<double>::min() : error;
}

// An instruction may have several results, or have been expanded. The worst part speaks.
void Absorb(InstructionDiagnosis& whole, InstructionDiagnosis part) {
  if (RankOf(part.local_error) > RankOf(whole.local_error)) std::swap(whole, part);
  if (std::isnan(part.total_error) || part.total_error > whole.total_error) {
    whole.total_error = part.total_error;
  }
  if (whole.smallest == 0 || (part.smallest > 0 && part.smallest < whole.smallest)) {
    whole.smallest = part.smallest;
  }
  whole.largest = std::max(whole.largest, part.largest);
  whole.elements += part.elements;
  whole.overflows += part.overflows;
  whole.underflows += part.underflows;
  whole.nans += part.nans;
  whole.share += part.share;
  whole.is_sampled |= part.is_sampled;
}

// Returns whether any result is far off.
bool AddResults(const Module& module, const ResultTallies& results, const BlindSpots& blind_spots,
                Diagnosis& diagnosis) {
  bool is_harmed = false;
  for (const auto& [index, tally] : results) {
    const double measured = RelativeError(tally.seen, /*counts_overflow=*/true);
    const std::string reason =
        WhyUnknown(tally.seen, blind_spots.Behind(*module.entry()->root(), index), measured);
    if (!reason.empty()) diagnosis.unknown_errors.push_back({index, reason});
    diagnosis.result_errors[index] = reason.empty() ? measured : kUnknown;
    is_harmed |= measured > kHarmfulError;
  }
  return is_harmed;
}

}  // namespace

void AddFigures(const Module& module, const Evidence& evidence, const Ranking& ranking,
                Diagnosis& diagnosis) {
  const BlindSpots blind_spots(module);
  const bool is_harmed = AddResults(module, evidence.results, blind_spots, diagnosis);
  std::vector<InstructionDiagnosis>& listed = diagnosis.instructions;
  absl::flat_hash_map<const void*, int> positions;
  for (int i = 0; i < std::ssize(evidence.flow.nodes()); ++i) {
    const ErrorFlow::Node& node = evidence.flow.nodes()[i];
    const Instruction& op = *node.op;
    if (node.tally == nullptr || node.tally->seen.elements == 0 || op.has(kMovesData) ||
        op.is(Opcode::kConstant)) {
      continue;
    }
    const double runs = evidence.shadow.RunsOf(op.parent());
    InstructionDiagnosis found = Interpret(node, runs, is_harmed);
    found.share = ranking.ShareOf(i);
    if (found.local_error >= kOrdinaryRoundings * node.unit) {
      found.advice = ranking.ExplanationOf(i).advice;
    }
    if (blind_spots.Behind(op, 0) != nullptr) {
      if (found.total_error != kInfinity) found.total_error = kUnknown;
      if (!wide::CanFollow(op)) found.local_error = kUnknown;
    }
    diagnosis.has_pairs |= node.tally->format.type == ElementType::kF64;
    const void* identity =
        op.origin() != nullptr ? static_cast<const void*>(op.origin().get()) : &op;
    const auto [entry, is_new] = positions.try_emplace(identity, listed.size());
    if (wide::IsNoWider(op) &&
        (diagnosis.no_wider.empty() || diagnosis.no_wider.back().name != found.place.name)) {
      diagnosis.no_wider.push_back(found.place);
    }
    found.position = entry->second;
    is_new ? listed.push_back(std::move(found)) : Absorb(listed[entry->second], std::move(found));
  }
  std::ranges::sort(listed, {},
                    [](const auto& x) { return std::pair(-RankOf(x.local_error), x.position); });
}

}  // namespace hlojit
