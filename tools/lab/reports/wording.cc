#include "hlojit/tools/lab/reports/wording.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace hlojit {
namespace {

using absl::StrCat;

constexpr size_t kMaxListed = 3;

// "A, B, C and 4 more".
template <typename Item, typename Text>
std::string FirstFew(const std::vector<Item>& items, Text text) {
  std::vector<std::string> texts;
  for (const Item& item : absl::MakeSpan(items).subspan(0, kMaxListed)) texts.push_back(text(item));
  return StrCat(
      absl::StrJoin(texts, ", "),
      items.size() > kMaxListed ? StrCat(" and ", items.size() - kMaxListed, " more") : "");
}

std::string NameOfResult(const Diagnosis& diagnosis, int index) {
  if (diagnosis.result_errors.size() == 1) return "the result";
  const bool has_name =
      index < std::ssize(diagnosis.result_names) && !diagnosis.result_names[index].empty();
  return has_name ? diagnosis.result_names[index] : StrCat("result ", index);
}

std::string DescribeWorst(const Diagnosis& diagnosis) {
  std::vector<double> errors = diagnosis.result_errors;
  for (const int noise : diagnosis.noise_results) errors[noise] = 0;
  const bool has_unknown = !diagnosis.unknown_errors.empty();
  const auto worst =
      std::ranges::max_element(errors, {}, [](double e) { return std::fmax(e, -1); });
  if (worst == errors.end() || (has_unknown && !(*worst > 0))) return "";
  const absl::string_view shadow = diagnosis.has_pairs ? "pairs of f64" : "f64";
  return StrCat(
      errors.size() == 1
          ? "The result"
          : StrCat(has_unknown ? "The worst of the others, " : "The worst of the results, ",
                   NameOfResult(diagnosis, static_cast<int>(worst - errors.begin())), ","),
      std::isinf(*worst)
          ? StrCat(" is not finite where it is in ", shadow, ".")
          : StrCat(" has a relative error of ", ErrorText(*worst), " against ", shadow, "."));
}

}  // namespace

std::string Describe(const InstructionPlace& place) {
  std::vector<std::string> where = {place.opcode};
  if (place.line > 0) where.push_back(StrCat("line ", place.line));
  if (!place.source.empty()) where.push_back(place.source);
  return StrCat(place.name, " (", absl::StrJoin(where, ", "), ")");
}

std::string Describe(const SourceLine& source) {
  return StrCat(source.file, source.line > 0 ? StrCat(":", source.line) : "",
                source.function.empty() ? "" : ", in ", source.function);
}

std::string DescribeBriefly(const SourceLine& source) {
  return Describe(
      {source.file.substr(source.file.find_last_of("/\\") + 1), source.line, source.function, ""});
}

std::string ErrorText(double error) {
  if (std::isnan(error)) return "unknown";
  return error == 0 ? "0" : absl::StrFormat("%.1e", error);
}

std::string ShareText(double share) {
  return share < 0.005 ? "<1%" : absl::StrFormat("%.0f%%", share * 100);
}

std::string CauseText(const LineDiagnosis& line) {
  return StrCat(line.cause, line.is_backward ? " (backward pass)" : "");
}

std::string AdviceText(const Diagnosis& diagnosis, const LineDiagnosis& line) {
  const auto first = std::ranges::find(diagnosis.lines, line.advice, &LineDiagnosis::advice);
  std::string advice = &*first == &line ? line.advice : "As above.";
  if (!line.error_if_exact) return advice;
  return StrCat(advice, " Checked: with this line exact, ",
                std::isinf(*line.error_if_exact)
                    ? "other ops still spoil a result"
                    : "the worst error is " + ErrorText(*line.error_if_exact),
                ".");
}

std::vector<std::string> Summarize(const Diagnosis& diagnosis) {
  std::vector<std::string> sentences;
  const std::vector<UnknownError>& unknown = diagnosis.unknown_errors;
  for (const auto& [result, reason] : absl::MakeSpan(unknown).subspan(0, kMaxListed)) {
    sentences.push_back(
        StrCat("The error of ", NameOfResult(diagnosis, result), " is unknown: ", reason, "."));
  }
  if (unknown.size() > kMaxListed) {
    sentences.push_back(StrCat("So is that of ", unknown.size() - kMaxListed, " more."));
  }
  if (std::string worst = DescribeWorst(diagnosis); !worst.empty()) sentences.push_back(worst);
  if (diagnosis.is_clean) {
    sentences.push_back(
        StrCat("No line ", unknown.empty() ? "" : "that could be measured ", "needs to change."));
  }
  return sentences;
}

std::vector<std::string> DescribeBirth(const NonFiniteBirth& birth) {
  std::string when = birth.is_backward ? ", in the backward pass" : "";
  for (auto trip = birth.trips.rbegin(); trip != birth.trips.rend(); ++trip) {
    absl::StrAppend(&when, trip == birth.trips.rbegin() ? ", on trip " : ", within trip ", *trip);
  }
  std::vector<std::string> sentences = {
      StrCat(birth.is_nan ? "A NaN" : "An infinity", " that spoils a result is born at ",
             Describe(birth.place), when, birth.trips.empty() ? "." : ", counting from 0.")};
  const std::string element =
      birth.index.empty() ? "It" : StrCat("Element [", absl::StrJoin(birth.index, ", "), "]");
  const std::string operands = absl::StrJoin(birth.operands, ", ");
  if (birth.is_elementwise && !operands.empty()) {
    sentences.push_back(StrCat(element, " is ", birth.place.opcode, "(", operands, ")."));
  } else if (!operands.empty()) {
    sentences.push_back(
        StrCat(element, " comes of operands whose largest values are ", operands, "."));
  } else if (!birth.index.empty()) {
    sentences.push_back(StrCat(element, " is the first."));
  }
  return sentences;
}

std::vector<std::string> ListCaveats(const Diagnosis& diagnosis) {
  std::vector<std::string> sentences;
  if (!diagnosis.noise_results.empty()) {
    sentences.push_back(StrCat(
        "These would be 0 but for rounding, and are left out: ",
        FirstFew(diagnosis.noise_results, [&](int i) { return NameOfResult(diagnosis, i); }), "."));
  }
  if (!diagnosis.disputed.empty()) {
    sentences.push_back(
        StrCat("The shadow decides otherwise than the module at ",
               FirstFew(diagnosis.disputed, [](const InstructionPlace& x) { return Describe(x); }),
               ". The results are compared with a run in which it has its way."));
  }
  if (!diagnosis.no_wider.empty()) {
    sentences.push_back(StrCat(
        "The shadow is no wider than the module in these, and misses their own rounding: ",
        FirstFew(diagnosis.no_wider, [](const InstructionPlace& x) { return Describe(x); }), "."));
  }
  return sentences;
}

std::string EscapeHtml(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

}  // namespace hlojit
