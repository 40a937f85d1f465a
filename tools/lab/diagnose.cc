#include "hlojit/lab/diagnose.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/runtime/plans/custom_calls.h"
#include "hlojit/tools/lab/diagnosis/non_finite_origins.h"
#include "hlojit/tools/lab/diagnosis/shadow.h"
#include "hlojit/tools/lab/reports/wording.h"

namespace hlojit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
// With every result closer than this, an overflow on the way was a mask's, or no worse.
constexpr double kHarmfulError = 0.1;
// An op that loses no more than this many roundings' worth is not remarked on.
constexpr double kOrdinaryRoundings = 16;

double RelativeError(const Deviation& deviation, const Tally& tally, bool counts_overflow) {
  if (deviation.has_non_finite && counts_overflow) return kInfinity;
  if (tally.seen.unmeasured > 0 && tally.seen.magnitude == 0) return kUnknown;
  if (deviation.distance == 0) return 0;
  const double error = deviation.distance / tally.seen.magnitude;
  return std::isfinite(error) ? error : 1;
}

// Empty if the error of this result is known.
std::string WhyUnknown(const Tally& tally, double measured) {
  if (measured == kInfinity) return "";
  if (tally.blind_spot) return "the shadow cannot follow " + Describe(*tally.blind_spot);
  if (tally.seen.unmeasured == 0) return "";
  std::string reason = absl::StrFormat("f64 gives no finite value for %d of its %d numbers",
                                       tally.seen.unmeasured, tally.seen.elements);
  if (tally.seen.magnitude > 0)
    absl::StrAppendFormat(&reason, "; the others err by %.1e", measured);
  return reason;
}

std::string Advise(const Tally& tally, const InstructionDiagnosis& found, bool has_built_up) {
  const std::string& format = tally.format.name;
  if (found.local_error == kInfinity && found.overflows > 0) {
    return absl::StrFormat(
        "It overflows: its values reach %.3g, and %s ends at %.5g. %s", tally.seen.largest, format,
        tally.format.largest,
        tally.place.opcode == "exponential"
            ? "Subtract the maximum before the exponential, as a stable softmax does."
            : "Scale them down, or use a type with more exponent bits.");
  }
  if (found.local_error == kInfinity) {
    return "It is not finite, as an operand is out of its format's range. Mend that operand.";
  }
  if (!(found.local_error >= kOrdinaryRoundings * std::exp2(-tally.format.mantissa_bits - 1))) {
    return "";
  }
  if (has_built_up) {
    return absl::StrFormat(
        "Its rounding builds up over %d trips of a loop; a total stalls once its terms are below "
        "its last bit. Keep it in a type wider than %s, or use compensated summation.",
        tally.runs, format);
  }
  if (found.cancelled_bits >= 3 && tally.place.opcode != "add" &&
      tally.place.opcode != "subtract") {
    return absl::StrFormat(
        "Its terms cancel, which takes %.0f of their %d bits. Centre them, or widen them and the "
        "sum.",
        found.cancelled_bits, tally.format.mantissa_bits + 1);
  }
  if (found.cancelled_bits >= 3) {
    return absl::StrFormat(
        "It subtracts nearly equal values, which cancels %.0f of their %d bits. Rearrange the "
        "formula (for a variance, subtract the mean before squaring), or widen its operands.",
        found.cancelled_bits, tally.format.mantissa_bits + 1);
  }
  if (tally.seen.smallest < tally.format.smallest_normal()) {
    return absl::StrFormat(
        "It underflows: its values go down to %.3g, and %s loses bits below %.3g. Scale them up, "
        "or use a type with more exponent bits.",
        tally.seen.smallest, format, tally.format.smallest_normal());
  }
  return "It magnifies the rounding of its operands, or rounds many times. Widen it and them.";
}

InstructionDiagnosis Interpret(const Tally& tally, bool counts_overflow) {
  InstructionDiagnosis found{.place = tally.place,
                             .format = tally.format.name,
                             .total_error = RelativeError(tally.seen.total, tally, counts_overflow),
                             .smallest = tally.seen.largest > 0 ? tally.seen.smallest : 0,
                             .largest = tally.seen.largest,
                             .elements = tally.seen.elements,
                             .overflows = tally.seen.overflows,
                             .underflows = tally.seen.underflows,
                             .nans = tally.seen.nans};
  if (tally.terms > tally.seen.magnitude) {
    found.cancelled_bits = std::min<double>(std::log2(tally.terms / tally.seen.magnitude),
                                            std::numeric_limits<double>::digits);
  }
  double once = tally.is_exact ? 0 : RelativeError(tally.seen.local, tally, counts_overflow);
  if (tally.makes_choices) once = std::min(once, found.total_error);
  // What is carried keeps each trip's error, up to what it is seen to have.
  const double kept = std::min(once * static_cast<double>(tally.runs), found.total_error);
  found.local_error = tally.is_carried && once > 0 ? std::max(once, kept) : once;
  if (tally.blind_spot && found.total_error != kInfinity) found.total_error = kUnknown;
  if (tally.blind_spot && !tally.is_followed) found.local_error = kUnknown;
  found.advice = Advise(tally, found, found.local_error > 2 * once);
  return found;
}

// An unknown error could be any, but points to no remedy. It ranks between zero and all others.
double RankOf(double error) {
  return std::isnan(error) ? std::numeric_limits<double>::min() : error;
}

// An instruction may have been inlined in several places, or expanded. The worst part speaks.
void Absorb(InstructionDiagnosis& whole, InstructionDiagnosis part) {
  if (RankOf(part.local_error) > RankOf(whole.local_error)) std::swap(whole, part);
  whole.position = std::min(whole.position, part.position);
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
}

std::vector<InstructionDiagnosis> Rank(const std::deque<Tally>& tallies, bool counts_overflow) {
  std::vector<InstructionDiagnosis> ranked;
  absl::flat_hash_map<const void*, int> positions;
  for (const Tally& tally : tallies) {
    if (tally.runs == 0) continue;
    const auto [entry, is_new] = positions.try_emplace(tally.identity, ranked.size());
    InstructionDiagnosis found = Interpret(tally, counts_overflow);
    found.position = entry->second;
    is_new ? ranked.push_back(std::move(found)) : Absorb(ranked[entry->second], std::move(found));
  }
  std::ranges::sort(ranked, {},
                    [](const auto& x) { return std::pair(-RankOf(x.local_error), x.position); });
  return ranked;
}

}  // namespace

absl::StatusOr<Diagnosis> Diagnose(const Module& module, absl::Span<const Literal> arguments,
                                   const DiagnoseOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Diagnosis> {
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module, options.compile.custom_calls));
    HLOJIT_RETURN_IF_ERROR(CheckChoices(module, options.simulate.only));
    Module core = module.Clone();
    // A narrow sum stays one instruction. It is widened when its copy is compiled.
    HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(core, {.disabled_passes = {"sum-widening"}}));
    Shadow shadow(options.run);
    HLOJIT_RETURN_IF_ERROR(shadow.Run(core, arguments, options));

    Diagnosis diagnosis;
    diagnosis.result_errors.resize(module.entry()->root()->shape().Leaves().size());
    bool is_harmed = false, is_finite = true;
    for (const auto& [index, tally] : shadow.results()) {
      const double measured = RelativeError(tally.seen.total, tally, /*counts_overflow=*/true);
      const std::string reason = WhyUnknown(tally, measured);
      if (!reason.empty()) diagnosis.unknown_errors.push_back({index, reason});
      diagnosis.result_errors[index] = reason.empty() ? measured : kUnknown;
      is_harmed |= measured > kHarmfulError;
      is_finite &= tally.seen.non_finite == 0;
    }
    diagnosis.instructions = Rank(shadow.instructions(), is_harmed);
    if (!is_finite) {
      NonFiniteOrigins origins;
      HLOJIT_RETURN_IF_ERROR(origins.Run(core, arguments, options));
      diagnosis.first_non_finite = origins.First();
    }
    return diagnosis;
  });
}

}  // namespace hlojit
