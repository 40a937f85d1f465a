#include "llvm/Support/JSON.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "hlojit/lab/diagnose.h"
#include "hlojit/lab/search.h"

namespace hlojit {
namespace {

namespace json = llvm::json;

// JSON has no infinity, and no NaN.
json::Value Finite(std::optional<double> x) {
  if (!x || std::isnan(*x)) return nullptr;
  return std::clamp(*x, std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max());
}

json::Value Text(const std::string& text) {
  return json::isUTF8(text) ? text : json::fixUTF8(text);
}

template <typename Item, typename Convert>
json::Array List(const std::vector<Item>& items, Convert convert) {
  json::Array list;
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

json::Object Place(const InstructionPlace& place) {
  return json::Object{{"name", Text(place.name)},
                      {"opcode", place.opcode},
                      {"line", place.line},
                      {"source", Text(place.source)}};
}

json::Object Source(const SourceLine& source) {
  return json::Object{{"file", Text(source.file)},
                      {"line", source.line},
                      {"function", Text(source.function)},
                      {"text", Text(source.text)}};
}

json::Object Figures(const InstructionDiagnosis& x) {
  json::Object object = Place(x.place);
  object["format"] = x.format;
  object["share"] = Finite(x.share);
  object["local_error"] = Finite(x.local_error);
  object["total_error"] = Finite(x.total_error);
  object["cancelled_bits"] = Finite(x.cancelled_bits);
  object["smallest"] = x.smallest;
  object["largest"] = x.largest;
  object["elements"] = x.elements;
  object["overflows"] = x.overflows;
  object["underflows"] = x.underflows;
  object["nans"] = x.nans;
  object["sampled"] = x.is_sampled;
  object["advice"] = Text(x.advice);
  return object;
}

json::Object Blame(const LineDiagnosis& line) {
  json::Object object = Source(line.source);
  object["share"] = Finite(line.share);
  object["error_if_exact"] = Finite(line.error_if_exact);
  object["culprit"] = Place(line.culprit);
  object["backward"] = line.is_backward;
  object["cause"] = Text(line.cause);
  object["advice"] = Text(line.advice);
  return object;
}

json::Value Birth(const std::optional<NonFiniteBirth>& birth) {
  if (!birth) return nullptr;
  json::Object object = Place(birth->place);
  object.erase("name");
  object["instruction"] = Text(birth->place.name);
  object["value"] = birth->is_nan ? "nan" : "inf";
  object["trip"] = birth->trips.empty() ? json::Value(nullptr) : birth->trips.back();
  object["trips"] = birth->trips;
  object["stack"] = List(birth->stack, Source);
  object["index"] = birth->index;
  object["operands"] = List(birth->operands, Finite);
  object["backward"] = birth->is_backward;
  return object;
}

std::string Print(json::Object object) {
  std::string text;
  llvm::raw_string_ostream(text) << json::Value(std::move(object)) << "\n";
  return text;
}

}  // namespace

std::string ToJson(const Diagnosis& diagnosis) {
  const auto unknown = [](const UnknownError& x) {
    return json::Object{{"result", x.result}, {"reason", Text(x.reason)}};
  };
  return Print(json::Object{{"clean", diagnosis.is_clean},
                            {"lines", List(diagnosis.lines, Blame)},
                            {"first_non_finite", Birth(diagnosis.first_non_finite)},
                            {"result_errors", List(diagnosis.result_errors, Finite)},
                            {"result_names", List(diagnosis.result_names, Text)},
                            {"unknown_errors", List(diagnosis.unknown_errors, unknown)},
                            {"noise_results", diagnosis.noise_results},
                            {"disputed", List(diagnosis.disputed, Place)},
                            {"no_wider", List(diagnosis.no_wider, Place)},
                            {"instructions", List(diagnosis.instructions, Figures)},
                            {"compile_seconds", diagnosis.compile_seconds},
                            {"run_seconds", diagnosis.run_seconds}});
}

std::string ToJson(const MixedModule& found) {
  const auto choice = [](const MixedLine& line) {
    json::Object object = Source(line.source);
    object["narrowed"] = line.narrowed;
    object["wide"] = List(line.wide, Place);
    return object;
  };
  return Print(json::Object{{"narrowed", found.narrowed},
                            {"wide", List(found.wide, Place)},
                            {"lines", List(found.lines, choice)},
                            {"error", Finite(found.error)},
                            {"validation_error", Finite(found.validation_error)},
                            {"noise_results", found.noise_results},
                            {"interrupted", found.is_interrupted},
                            {"original_seconds", found.original_seconds},
                            {"mixed_seconds", found.mixed_seconds}});
}

}  // namespace hlojit
