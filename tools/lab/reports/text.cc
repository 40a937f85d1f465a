// The reports for a terminal.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/lab/search.h"
#include "hlojit/tools/lab/reports/wording.h"

namespace hlojit {
namespace {

using absl::StrCat;

constexpr size_t kWidth = 100;
constexpr size_t kMaxDiagnosedLines = 8;
constexpr size_t kMaxSearchedLines = 20;

// Names come from a file, and must not steer the terminal.
std::string Line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(c); }, '?');
  return StrCat(absl::StripTrailingAsciiWhitespace(text), "\n");
}

std::string Paragraph(absl::string_view indent, absl::string_view words) {
  std::string text, line;
  for (const absl::string_view word : absl::StrSplit(words, ' ')) {
    if (!line.empty() && indent.size() + line.size() + word.size() > kWidth) {
      text += Line(StrCat(indent, std::exchange(line, "")));
    }
    absl::StrAppend(&line, word, " ");
  }
  return text + Line(StrCat(indent, line));
}

std::string Code(const SourceLine& source) {
  return std::string(absl::StripAsciiWhitespace(source.text));
}

std::string Excerpt(const SourceLine& source) {
  return source.text.empty() ? "" : Line("       " + Code(source));
}

std::string Columns(absl::string_view indent, const Table& rows) {
  std::vector<std::string> lines(rows.size(), std::string(indent));
  for (size_t column = 0; !rows.empty() && column < rows[0].size(); ++column) {
    size_t width = 0;
    for (const auto& row : rows) width = std::max(width, row[column].size());
    for (size_t i = 0; i < rows.size() && width > 0; ++i) {
      absl::StrAppendFormat(&lines[i], "%-*s  ", width, rows[i][column]);
    }
  }
  std::string text;
  for (const std::string& line : lines) text += Line(line);
  return text;
}

std::string BirthReport(const NonFiniteBirth& birth) {
  std::string text = "\n";
  for (const std::string& sentence : DescribeBirth(birth)) text += Line(sentence);
  for (const SourceLine& frame : birth.stack) {
    text += Line(StrCat(&frame == birth.stack.data() ? "   at " : "   from ", Describe(frame)));
    text += Excerpt(frame);
  }
  return text;
}

std::string WidePart(const MixedLine& line) {
  constexpr size_t kMaxOpcodes = 3;
  if (line.wide.empty() || line.narrowed == 0) return "";
  std::vector<std::string> opcodes;
  for (const InstructionPlace& place : line.wide) {
    if (std::ranges::count(opcodes, place.opcode) == 0) opcodes.push_back(place.opcode);
  }
  return opcodes.size() <= kMaxOpcodes
             ? "only its " + absl::StrJoin(opcodes, ", ")
             : StrCat(line.wide.size(), " of its ", line.wide.size() + line.narrowed, " ops");
}

std::string ListLines(const MixedModule& found, bool is_wide, const std::string& heading) {
  Table rows;
  for (const MixedLine& line : found.lines) {
    if (line.wide.empty() == is_wide) continue;
    rows.push_back({DescribeBriefly(line.source), WidePart(line), Code(line.source)});
  }
  if (rows.empty()) return "";
  const size_t left_out = rows.size() - std::min(rows.size(), kMaxSearchedLines);
  rows.resize(rows.size() - left_out);
  return StrCat("\n", heading, "\n", Columns("  ", rows),
                left_out > 0 ? StrCat("  and ", left_out, " more, which the JSON lists\n") : "");
}

}  // namespace

std::string ToString(const Diagnosis& diagnosis) {
  std::string text;
  for (const std::string& sentence : Summarize(diagnosis)) text += Line(sentence);
  Table others = {{"share", "line", "cause", ""}};
  int entries = 0;
  for (const LineDiagnosis& line : absl::MakeSpan(diagnosis.lines).subspan(0, kMaxDiagnosedLines)) {
    if (!line.advice.empty()) {
      text += "\n" + Line(StrCat(++entries, ". ", Describe(line.source), ": ", CauseText(line),
                                 ", ", ShareText(line.share), " of the error"));
      text += Excerpt(line.source) + Paragraph("   ", AdviceText(diagnosis, line));
    } else if (line.share >= 0.005) {
      others.push_back({ShareText(line.share), DescribeBriefly(line.source), CauseText(line),
                        Code(line.source)});
    }
  }
  if (const auto& birth = diagnosis.first_non_finite; birth && !diagnosis.is_clean) {
    text += BirthReport(*birth);
  }
  if (others.size() > 1) text += "\n" + Columns("", others);
  const std::vector<std::string> caveats = ListCaveats(diagnosis);
  if (!caveats.empty()) text += "\n";
  for (const std::string& sentence : caveats) text += Line(sentence);
  return text;
}

std::string ToString(const MixedModule& found) {
  std::string text =
      found.is_interrupted ? "The search was stopped. This is its best so far.\n" : "";
  absl::StrAppendFormat(&text, "%d of %d instructions are in %s, with a relative error of %.2e.\n",
                        found.narrowed, found.narrowed + found.wide.size(), found.type,
                        found.error);
  if (found.validation_error) {
    absl::StrAppendFormat(
        &text, "On %s, which it did not search on, the error is %.2e%s.\n",
        found.has_own_validation ? "a perturbed copy of the inputs" : "the second set of inputs",
        *found.validation_error,
        *found.validation_error > found.tolerance ? ": above the tolerance" : "");
  }
  if (!found.noise_results.empty()) {
    absl::StrAppend(&text, "Of the results, ", found.noise_results.size(),
                    " would be 0 but for rounding, and no tolerance applies there.\n");
  }
  absl::StrAppendFormat(&text, "A call takes %.3g ms instead of %.3g ms: a speed-up of %.2f.\n",
                        found.mixed_seconds * 1e3, found.original_seconds * 1e3,
                        found.original_seconds / found.mixed_seconds);
  return StrCat(
      text,
      ListLines(
          found, /*is_wide=*/true,
          found.is_interrupted ? "These lines are still wide:" : "These lines had to stay wide:"),
      ListLines(found, /*is_wide=*/false, StrCat("These lines may be ", found.type, ":")));
}

}  // namespace hlojit
