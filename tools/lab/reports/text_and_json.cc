#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/lab/search.h"
#include "hlojit/tools/lab/reports/wording.h"
#include "llvm/Support/JSON.h"

namespace hlojit {
namespace {

namespace json = llvm::json;

constexpr size_t kMaxRows = 10;

// JSON has no infinity, and no NaN.
json::Value Finite(double x) {
  if (std::isnan(x)) return nullptr;
  return std::min(x, std::numeric_limits<double>::max());
}

json::Value Text(const std::string& text) {
  return json::isUTF8(text) ? text : json::fixUTF8(text);
}

json::Object ToObject(const InstructionPlace& place, const char* name_key) {
  return json::Object{{name_key, Text(place.name)},
                      {"opcode", place.opcode},
                      {"line", place.line},
                      {"source", Text(place.source)}};
}

json::Value ToValue(const InstructionDiagnosis& x) {
  json::Object object = ToObject(x.place, "name");
  object["format"] = x.format;
  object["local_error"] = Finite(x.local_error);
  object["total_error"] = Finite(x.total_error);
  object["cancelled_bits"] = x.cancelled_bits;
  object["smallest"] = x.smallest;
  object["largest"] = x.largest;
  object["elements"] = x.elements;
  object["overflows"] = x.overflows;
  object["underflows"] = x.underflows;
  object["nans"] = x.nans;
  object["advice"] = x.advice;
  return object;
}

json::Value ToValue(const NonFiniteBirth& birth) {
  json::Object object = ToObject(birth.place, "instruction");
  object["value"] = birth.is_nan ? "nan" : "inf";
  object["trip"] = birth.trips.empty() ? json::Value(nullptr) : birth.trips.back();
  object["trips"] = birth.trips;
  return object;
}

std::string Print(json::Object object) {
  std::string text;
  llvm::raw_string_ostream(text) << json::Value(std::move(object)) << "\n";
  return text;
}

// Names come from a file, and must not steer the terminal.
std::string Line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(c); }, '?');
  return absl::StrCat(absl::StripTrailingAsciiWhitespace(text), "\n");
}

}  // namespace

std::string ToString(const Diagnosis& diagnosis) {
  std::string text;
  for (const std::string& sentence : Summarize(diagnosis)) text += Line(sentence);
  const std::vector<std::vector<std::string>> rows = Tabulate(diagnosis, kMaxRows);
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < rows[0].size(); ++column) {
    size_t width = 0;
    for (size_t i = 1; i < rows.size(); ++i) width = std::max(width, rows[i][column].size());
    if (width == 0) continue;
    width = std::max(width, rows[0][column].size());
    for (size_t i = 0; i < rows.size(); ++i) {
      absl::StrAppendFormat(&lines[i], "%-*s  ", width, rows[i][column]);
    }
  }
  text += "\n";
  for (const std::string& line : lines) text += Line(line);
  text += "\n";
  for (const std::string& sentence : ListAdvice(diagnosis)) text += Line(sentence);
  return text;
}

std::string ToJson(const Diagnosis& diagnosis) {
  json::Array instructions, result_errors;
  for (const InstructionDiagnosis& x : diagnosis.instructions) instructions.push_back(ToValue(x));
  for (const double error : diagnosis.result_errors) result_errors.push_back(Finite(error));
  json::Array unknown_errors;
  for (const auto& [result, reason] : diagnosis.unknown_errors) {
    unknown_errors.push_back(json::Object{{"result", result}, {"reason", Text(reason)}});
  }
  const auto& birth = diagnosis.first_non_finite;
  return Print(json::Object{{"first_non_finite", birth ? ToValue(*birth) : nullptr},
                            {"unknown_errors", std::move(unknown_errors)},
                            {"result_errors", std::move(result_errors)},
                            {"instructions", std::move(instructions)}});
}

std::string ToString(const MixedModule& found) {
  std::string text = absl::StrFormat(
      "%d of %d instructions are narrow, with a relative error of %.2e.\n"
      "A call takes %.3g ms instead of %.3g ms: a speed-up of %.2f.\n",
      found.narrowed, found.narrowed + found.wide.size(), found.error, found.mixed_seconds * 1e3,
      found.original_seconds * 1e3, found.original_seconds / found.mixed_seconds);
  if (!found.wide.empty()) text += "These had to stay wide:\n";
  for (const InstructionPlace& place : found.wide) text += Line("  " + Describe(place));
  return text;
}

std::string ToJson(const MixedModule& found) {
  json::Array wide;
  for (const InstructionPlace& place : found.wide) wide.push_back(ToObject(place, "name"));
  return Print(json::Object{{"narrowed", found.narrowed},
                            {"wide", std::move(wide)},
                            {"error", Finite(found.error)},
                            {"original_seconds", found.original_seconds},
                            {"mixed_seconds", found.mixed_seconds}});
}

}  // namespace hlojit
