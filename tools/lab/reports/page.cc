// A diagnosis as one page, with no script.
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/tools/lab/reports/plots.h"
#include "hlojit/tools/lab/reports/wording.h"

namespace hlojit {
namespace {

using absl::StrAppend;
using absl::StrCat;

constexpr absl::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Precision of $title</title>
<style>
  :root { color-scheme: light dark; }
  body { font: 15px/1.4 system-ui, sans-serif; max-width: 1000px; margin: 1em auto; padding: 0 1em; }
  h1, h3, p, li { overflow-wrap: anywhere; }
  h1 { font-size: 1.4em; }
  h2, summary { font-size: 1.1em; font-weight: bold; margin: 1.2em 0 0; }
  h3 { font-size: 1em; margin: .8em 0 .2em; }
  h2 + p { margin: .2em 0; opacity: .8; }
  li p, li pre { margin: .3em 0; }
  pre { white-space: pre-wrap; }
  div { overflow-x: auto; }
  table { border-collapse: collapse; width: 100%; font-size: .9em; }
  th, td { text-align: left; padding: .15em .6em; }
  details th, details td { border-bottom: 1px solid #8884; }
  .source td { padding: 0 .6em; white-space: nowrap; }
  .source .share { width: 4em; min-width: 4em; text-align: right;
    background: linear-gradient(#d608, #d608) left / var(--share, 0%) 100% no-repeat; }
  .source .number { width: 1%; text-align: right; opacity: .6; }
  .source .code { font-family: monospace; font-size: 1.05em; white-space: pre; }
  .source .cause { font: italic .95em system-ui, sans-serif; opacity: .75; margin-left: 2em; }
  .source .gap td { border-top: 1px dashed #8888; }
  .source .advised { background: #d602; }
  .source :target { outline: 2px solid #d60; outline-offset: -2px; }
  svg { width: 100%; font-size: 12px; fill: currentColor; }
  .rule { stroke: #8885; }
  .total { fill: none; stroke: #37c; stroke-width: 2; color: #37c; }
  .local { fill: #d60; color: #d60; }
  .range { stroke: #37c; stroke-linecap: round; }
  .outside { stroke: #d22; color: #d22; }
  .normal { fill: #8888; }
  .subnormal { fill: #8883; }
</style>
<h1>Precision of $title</h1>
$summary<ol>$advice</ol>$birth$caveats
<h2>Source</h2>
<p>Beside each line is how much of the results' error goes away when it is exact. A tick marks a
share that a run has checked, and the others are estimates.</p>
$source
<h2>Error along the program</h2>
<p>The <b class="total">total error</b> that has built up, and the <b class="local">local error</b>
that each instruction adds. Point at one for its name.</p>
$errors
<h2>Magnitudes against the formats' ranges</h2>
<p>A bar is <b class="outside">red</b> if values overflow or underflow. A format's subnormal range is
paler.</p>
$ranges
<details><summary>Instructions, by local error</summary><div><table>$table</table></div></details>
</html>
)";

std::string Wrap(absl::string_view tag, absl::Span<const std::string> texts) {
  std::string html;
  for (const std::string& text : texts)
    StrAppend(&html, "<", tag, ">", EscapeHtml(text), "</", tag, ">");
  return html;
}

std::string Excerpt(const SourceLine& source) {
  return source.text.empty() ? ""
                             : Wrap("pre", {std::string(absl::StripAsciiWhitespace(source.text))});
}

std::string ListAdvice(const Diagnosis& diagnosis) {
  std::string html;
  for (size_t i = 0; i < diagnosis.lines.size(); ++i) {
    const LineDiagnosis& line = diagnosis.lines[i];
    if (line.advice.empty()) continue;
    StrAppend(&html, R"(<li><a href="#line-)", i, R"(">)", EscapeHtml(DescribeBriefly(line.source)),
              "</a>: ", Wrap("b", {CauseText(line)}), ", ", EscapeHtml(ShareText(line.share)),
              " of the error", Excerpt(line.source), Wrap("p", {AdviceText(diagnosis, line)}),
              "</li>\n");
  }
  return html;
}

std::string ShowBirth(const NonFiniteBirth& birth) {
  std::string html = Wrap("p", {absl::StrJoin(DescribeBirth(birth), " ")}) + "<ul>";
  for (const SourceLine& frame : birth.stack) {
    StrAppend(&html, "<li>", EscapeHtml(Describe(frame)), Excerpt(frame), "</li>");
  }
  return html + "</ul>";
}

// A table for each file, the one with the largest share first.
std::string ShowSource(const Diagnosis& diagnosis) {
  struct Row {
    const SourceLine* source;
    const LineDiagnosis* blame = nullptr;
  };
  std::vector<std::string> order;
  std::map<std::string, std::multimap<int, Row>> files;
  for (const LineDiagnosis& line : diagnosis.lines) {
    if (!files.contains(line.source.file)) order.push_back(line.source.file);
    files[line.source.file].emplace(line.source.line, Row{&line.source, &line});
  }
  for (const SourceLine& source : diagnosis.listing) {
    auto& rows = files[source.file];
    if (!rows.contains(source.line)) rows.emplace(source.line, Row{&source});
  }
  std::string html;
  for (const std::string& file : order) {
    StrAppend(&html, Wrap("h3", {file}), R"(<div><table class="source">)");
    int last = files[file].begin()->first;
    for (const auto& [number, row] : files[file]) {
      const auto& [source, blame] = row;
      StrAppend(&html, R"(<tr class=")", number > std::exchange(last, number) + 1 ? "gap" : "");
      if (blame == nullptr) {
        StrAppend(&html, R"("><td class="share">)");
      } else {
        absl::StrAppendFormat(
            &html, R"(%s" id="line-%d"><td class="share" style="--share:%.1f%%">%s%s)",
            blame->advice.empty() ? "" : " advised", blame - diagnosis.lines.data(),
            blame->share * 100, blame->error_if_exact ? "&check; " : "",
            EscapeHtml(ShareText(blame->share)));
      }
      StrAppend(&html, R"(</td><td class="number">)", number > 0 ? StrCat(number) : "",
                R"(</td><td class="code">)",
                EscapeHtml(source->text.empty() ? source->function : source->text),
                blame != nullptr && blame->share >= 0.005
                    ? StrCat(R"(<span class="cause">)", EscapeHtml(CauseText(*blame)), "</span>")
                    : "",
                "</td></tr>\n");
    }
    html += "</table></div>\n";
  }
  return html;
}

std::string Events(const InstructionDiagnosis& x) {
  std::vector<std::string> events;
  if (x.cancelled_bits >= 1)
    events.push_back(absl::StrFormat("%.0f bits cancel", x.cancelled_bits));
  for (const auto& [count, what] :
       {std::pair(x.overflows, " overflow"), {x.underflows, " underflow"}, {x.nans, " NaN"}}) {
    if (count > 0) events.push_back(StrCat(count, what));
  }
  if (x.is_sampled) events.emplace_back("sampled");
  return absl::StrJoin(events, ", ");
}

std::string ListInstructions(const Diagnosis& diagnosis) {
  std::string html = StrCat("<tr>",
                            Wrap("th", {"instruction", "op", "type", "line", "share", "local",
                                        "total", "magnitudes", "events", "source"}),
                            "</tr>\n");
  for (const InstructionDiagnosis& x : diagnosis.instructions) {
    StrAppend(
        &html, "<tr>",
        Wrap("td",
             {x.place.name, x.place.opcode, x.format, x.place.line > 0 ? StrCat(x.place.line) : "",
              ShareText(x.share), ErrorText(x.local_error), ErrorText(x.total_error),
              absl::StrFormat("%.2g to %.2g", x.smallest, x.largest), Events(x), x.place.source}),
        "</tr>\n");
  }
  return html;
}

}  // namespace

std::string ToHtml(const Diagnosis& diagnosis, absl::string_view title) {
  const auto& birth = diagnosis.first_non_finite;
  return absl::StrReplaceAll(kPage,
                             {{"$title", EscapeHtml(title)},
                              {"$summary", Wrap("p", Summarize(diagnosis))},
                              {"$advice", ListAdvice(diagnosis)},
                              {"$birth", birth && !diagnosis.is_clean ? ShowBirth(*birth) : ""},
                              {"$caveats", Wrap("p", ListCaveats(diagnosis))},
                              {"$source", ShowSource(diagnosis)},
                              {"$errors", PlotErrors(diagnosis)},
                              {"$ranges", PlotRanges(diagnosis)},
                              {"$table", ListInstructions(diagnosis)}});
}

}  // namespace hlojit
