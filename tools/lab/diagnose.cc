// One run measures the module against its shadow. If a result is not finite, two more find the
// birthplace. If a result is far off, a few more check which lines are to blame.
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

absl::Status Examine(Subject& subject, bool is_exhaustive, std::optional<Birthplace> birthplace,
                     Diagnosis& diagnosis) {
  WatchedShadow shadow(subject, is_exhaustive);
  HLOJIT_RETURN_IF_ERROR(
      shadow.Run(subject, is_exhaustive ? "measuring every element" : "running the shadow"));
  const auto is_finite = [](const auto& result) { return result.second.seen.non_finite == 0; };
  if (!birthplace && !std::ranges::all_of(shadow.results(), is_finite)) {
    HLOJIT_ASSIGN_OR_RETURN(birthplace, FindBirthplace(subject));
  }
  SourceLines sources(subject.module(), subject.options().read_source);
  const ErrorFlow flow(subject.module(), shadow);
  Ranking ranking(subject, shadow, flow, birthplace, sources);
  if (!ranking.is_clean() && !ranking.NeedsCloserLook()) HLOJIT_RETURN_IF_ERROR(ranking.Check());
  if (ranking.NeedsCloserLook()) {
    return Examine(subject, /*is_exhaustive=*/true, birthplace, diagnosis);
  }

  AddFigures(subject.module(), shadow, flow, ranking, diagnosis);
  if (birthplace) diagnosis.first_non_finite = Describe(*birthplace, sources);
  diagnosis.is_clean = ranking.is_clean();
  diagnosis.noise_results = ranking.noise_results();
  diagnosis.lines = ranking.Lines();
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
    HLOJIT_RETURN_IF_ERROR(Examine(subject, options.is_exhaustive, std::nullopt, diagnosis));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    diagnosis.compile_seconds = subject.compile_seconds();
    diagnosis.run_seconds = elapsed.count() + lowering_seconds - diagnosis.compile_seconds;
    return diagnosis;
  });
}

}  // namespace hlojit
