#include "hlojit/tools/inspect/page.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "hlojit/tools/inspect/diff.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace hlojit {
namespace {

// page.html, which the build wraps in a string literal.
constexpr absl::string_view kPage =
#include "page.html.inc"
    ;

llvm::json::Value JsonText(absl::string_view text) {
  const llvm::StringRef bytes(text.data(), text.size());
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}

llvm::json::Array JsonLines(Lines lines) {
  llvm::json::Array array;
  for (absl::string_view line : lines) array.push_back(JsonText(line));
  return array;
}

}  // namespace

std::string RenderPage(absl::string_view title, absl::Span<const PageStep> steps) {
  llvm::json::Array entries;
  std::vector<absl::string_view> module;  // The lines of the latest one.
  for (const PageStep& step : steps) {
    llvm::json::Object entry{{"name", JsonText(step.name)}, {"seconds", step.seconds}};
    std::vector<absl::string_view> lines =
        absl::StrSplit(absl::StripTrailingAsciiWhitespace(step.text), '\n');
    if (step.kind == PageStep::kListing) {
      entry["listing"] = JsonLines(lines);
    } else if (step.kind == PageStep::kModule) {
      llvm::json::Array hunks;
      for (const Hunk& hunk : Diff(module, lines)) {
        hunks.push_back(llvm::json::Array{hunk.kept, hunk.removed, JsonLines(hunk.added)});
      }
      entry["hunks"] = std::move(hunks);
      module = std::move(lines);
    }
    entries.push_back(std::move(entry));
  }
  std::string data;
  llvm::raw_string_ostream(data) << llvm::json::Value(
      llvm::json::Object{{"title", JsonText(title)}, {"steps", std::move(entries)}});
  // Without a `<`, nothing in the data can end the element that holds it.
  return absl::StrReplaceAll(kPage, {{"@DATA@", absl::StrReplaceAll(data, {{"<", "\\u003c"}})}});
}

}  // namespace hlojit
