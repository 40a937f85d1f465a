#include "hlojit/tools/lab/reports/wording.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace hlojit {
namespace {

constexpr size_t kMaxAdvice = 3;

std::string Short(double error) {
  if (std::isnan(error)) return "unknown";
  return error == 0 ? "0" : absl::StrFormat("%.1e", error);
}

std::string Events(const InstructionDiagnosis& x) {
  std::vector<std::string> events;
  if (x.cancelled_bits >= 1)
    events.push_back(absl::StrFormat("%.0f bits cancel", x.cancelled_bits));
  for (const auto& [count, what] :
       {std::pair(x.overflows, " overflow"), {x.underflows, " underflow"}, {x.nans, " NaN"}}) {
    if (count > 0) events.push_back(absl::StrCat(count, what));
  }
  return absl::StrJoin(events, ", ");
}

}  // namespace

InstructionPlace PlaceOf(const Instruction& op) {
  InstructionPlace place{op.name(), std::string(Name(op.opcode()))};
  if (const Origin* origin = op.origin().get()) {
    place.name = origin->name;
    place.line = origin->range.line;
    if (!origin->metadata.source_file.empty()) {
      place.source = absl::StrCat(origin->metadata.source_file, ":", origin->metadata.source_line);
    }
  }
  return place;
}

std::string Describe(const InstructionPlace& place) {
  std::vector<std::string> where = {place.opcode};
  if (place.line > 0) where.push_back(absl::StrCat("line ", place.line));
  if (!place.source.empty()) where.push_back(place.source);
  return absl::StrCat(place.name, " (", absl::StrJoin(where, ", "), ")");
}

std::vector<std::string> Summarize(const Diagnosis& diagnosis) {
  std::vector<std::string> sentences;
  const std::vector<double>& errors = diagnosis.result_errors;
  const std::vector<UnknownError>& unknown = diagnosis.unknown_errors;
  for (const auto& [result, reason] : absl::MakeSpan(unknown).subspan(0, kMaxAdvice)) {
    sentences.push_back(absl::StrCat(
        "The error of ", errors.size() == 1 ? "the result" : absl::StrCat("result ", result),
        " is unknown: ", reason, "."));
  }
  if (unknown.size() > kMaxAdvice) {
    sentences.push_back(absl::StrCat("So is that of ", unknown.size() - kMaxAdvice, " more."));
  }
  const auto worst =
      std::ranges::max_element(errors, {}, [](double e) { return std::fmax(e, -1); });
  if (worst != errors.end() && (unknown.empty() || *worst > 0)) {
    sentences.push_back(absl::StrCat(
        errors.size() == 1
            ? "The result"
            : absl::StrCat(unknown.empty() ? "The worst result, " : "The worst other result, ",
                           worst - errors.begin(), ","),
        std::isinf(*worst)
            ? " is not finite where it is in f64."
            : absl::StrCat(" has a relative error of ", Short(*worst), " against f64.")));
  }
  if (const auto& birth = diagnosis.first_non_finite) {
    std::string when;
    for (auto trip = birth->trips.rbegin(); trip != birth->trips.rend(); ++trip) {
      absl::StrAppend(&when, when.empty() ? ", on trip " : ", within trip ", *trip);
    }
    sentences.push_back(absl::StrCat(birth->is_nan ? "A NaN" : "An infinity",
                                     " that spoils a result is born at ", Describe(birth->place),
                                     when, when.empty() ? "." : ", counting from 0."));
  }
  return sentences;
}

std::vector<std::vector<std::string>> Tabulate(const Diagnosis& diagnosis, size_t max_rows) {
  std::vector<std::vector<std::string>> rows = {
      {"instruction", "op", "type", "line", "local", "total", "magnitudes", "events", "source"}};
  for (const InstructionDiagnosis& x :
       absl::MakeSpan(diagnosis.instructions).subspan(0, max_rows)) {
    rows.push_back({x.place.name, x.place.opcode, x.format,
                    x.place.line > 0 ? absl::StrCat(x.place.line) : "", Short(x.local_error),
                    Short(x.total_error), absl::StrFormat("%.2g to %.2g", x.smallest, x.largest),
                    Events(x), x.place.source});
  }
  return rows;
}

std::vector<std::string> ListAdvice(const Diagnosis& diagnosis) {
  std::vector<std::string> advice;
  for (const InstructionDiagnosis& x : diagnosis.instructions) {
    const bool is_minor = x.local_error < diagnosis.instructions[0].local_error / 100;
    if (advice.size() == kMaxAdvice || (is_minor && !advice.empty())) break;
    if (x.advice.empty()) continue;
    advice.push_back(absl::StrCat(Describe(x.place), ": ", x.advice));
  }
  if (advice.empty()) {
    advice.push_back(absl::StrCat("No instruction ",
                                  diagnosis.unknown_errors.empty() ? "" : "that could be measured ",
                                  "loses more than a few roundings' worth."));
  }
  return advice;
}

}  // namespace hlojit
