// One run measures the module against its shadow, which follows the module's decisions. Then:
//
// - If a result is not finite, two more find the birthplace.
// - If the shadow would decide otherwise, it runs once by itself, and its results are the truth.
// - If a result is far off, a few more check which lines are to blame.
#include "hlojit/lab/diagnose.h"

#include <algorithm>
#include <chrono>

#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/tools/lab/diagnosis/figures.h"
#include "hlojit/tools/lab/diagnosis/ranking.h"

namespace hlojit {
namespace {

NonFiniteBirth Describe(const Birthplace& found, SourceLines& sources) {
  NonFiniteBirth birth = found.birth;
  birth.place = PlaceOf(*found.op);
  birth.stack = sources.StackOf(*found.op);
  birth.is_backward = IsBackward(*found.op);
  return birth;
}

// With the module's step sizes accepted for it, the shadow of an adaptive solver can drift far from
// any right answer. So a fault is believed only once the shadow has had its way.
bool NeedsFreeRun(const Module& module, const Evidence& evidence, bool is_clean) {
  const auto is_in_loop = [&](const Instruction& op) {
    return IsDecision(op) && &op.parent() != module.entry();
  };
  if (evidence.birthplace && evidence.birthplace->is_fault()) return false;
  return !evidence.shadow.disputed().empty() ||
         (!is_clean && lowering::AnyInstruction(module, is_in_loop));
}

absl::Status CompareWithFreeRun(Subject& subject, Evidence& evidence) {
  HLOJIT_ASSIGN_OR_RETURN(evidence.reference, RunShadowFreely(subject));
  if (evidence.reference.empty()) return absl::OkStatus();
  Shadow plain(subject.options().run, {}, &evidence.reference);
  HLOJIT_RETURN_IF_ERROR(plain.Run(subject, "comparing with that"));
  evidence.results = plain.results();
  return absl::OkStatus();
}

// `earlier` is null, or what a look at samples has shown.
absl::Status Examine(Subject& subject, const Evidence* earlier, Diagnosis& diagnosis) {
  const Module& module = subject.module();
  const bool is_exhaustive = earlier != nullptr || subject.options().is_exhaustive;
  WatchedShadow shadow(subject, is_exhaustive);
  HLOJIT_RETURN_IF_ERROR(
      shadow.Run(subject, is_exhaustive ? "measuring every element" : "running the shadow"));
  const ErrorFlow flow(module, shadow);
  Evidence evidence = earlier != nullptr ? Evidence{shadow, flow, earlier->birthplace,
                                                    earlier->reference, earlier->results}
                                         : Evidence{shadow, flow, {}, {}, shadow.results()};
  const auto is_finite = [](const auto& result) { return result.second.seen.non_finite == 0; };
  if (earlier == nullptr && !std::ranges::all_of(evidence.results, is_finite)) {
    HLOJIT_ASSIGN_OR_RETURN(evidence.birthplace, FindBirthplace(subject));
  }
  SourceLines sources(module, subject.options().read_source);
  std::optional<Ranking> ranking(std::in_place, subject, evidence, sources);
  if (earlier == nullptr && NeedsFreeRun(module, evidence, ranking->is_clean())) {
    HLOJIT_RETURN_IF_ERROR(CompareWithFreeRun(subject, evidence));
    ranking.emplace(subject, evidence, sources);
  }
  if (!ranking->is_clean() && !ranking->NeedsCloserLook()) HLOJIT_RETURN_IF_ERROR(ranking->Check());
  if (ranking->NeedsCloserLook()) return Examine(subject, &evidence, diagnosis);

  AddFigures(module, evidence, *ranking, diagnosis);
  if (evidence.birthplace) diagnosis.first_non_finite = Describe(*evidence.birthplace, sources);
  for (const Instruction* decision : shadow.disputed()) {
    if (!evidence.reference.empty()) diagnosis.disputed.push_back(PlaceOf(*decision));
  }
  diagnosis.is_clean = ranking->is_clean();
  diagnosis.noise_results = ranking->symptoms().noise_results;
  diagnosis.lines = ranking->Lines();
  std::vector<SourceLine> blamed;
  for (const LineDiagnosis& line : diagnosis.lines) blamed.push_back(line.source);
  diagnosis.listing = sources.Around(std::move(blamed));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Diagnosis> Diagnose(const Module& module, absl::Span<const Literal> arguments,
                                   const DiagnoseOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Diagnosis> {
    if (!(options.tolerance.value_or(0) >= 0)) {
      return InvalidArgument("the tolerance has to be at least 0");
    }
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    Subject subject(module, arguments, options);
    HLOJIT_RETURN_IF_ERROR(subject.Lower());
    const auto start = std::chrono::steady_clock::now();
    const double lowering_seconds = subject.compile_seconds();
    Diagnosis diagnosis = {.result_names = module.config().result_names};
    diagnosis.result_errors.resize(module.entry()->root()->shape().Leaves().size());
    diagnosis.result_names.resize(diagnosis.result_errors.size());
    HLOJIT_RETURN_IF_ERROR(Examine(subject, nullptr, diagnosis));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    diagnosis.compile_seconds = subject.compile_seconds();
    diagnosis.run_seconds = elapsed.count() + lowering_seconds - diagnosis.compile_seconds;
    return diagnosis;
  });
}

}  // namespace hlojit
