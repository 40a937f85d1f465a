#include "hlojit/hlo/source.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace hlojit {
namespace {

constexpr absl::string_view kLocatedPayload = "hlojit/located";

absl::string_view LineOf(absl::string_view text, int line) {
  for (; line > 1; --line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return absl::StripTrailingAsciiWhitespace(text.substr(0, text.find('\n')));
}

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// The source line, and under it a caret. Of a long line, only the part around the caret.
std::string Excerpt(absl::string_view line, SourceRange range) {
  constexpr size_t kContext = 80;
  const size_t at = std::min<size_t>(std::max(range.column, 1) - 1, line.size());
  size_t begin = at > kContext ? at - kContext : 0;
  size_t end = std::min(line.size(), at + kContext);
  while (begin < at && ContinuesCharacter(line[begin])) ++begin;
  while (end < line.size() && ContinuesCharacter(line[end])) ++end;
  const std::string shown = Printable(absl::StrCat(
      begin > 0 ? "..." : "", line.substr(begin, end - begin), end < line.size() ? "..." : ""));
  const size_t indent = (begin > 0 ? 3 : 0) + at - begin -
                        std::ranges::count_if(line.substr(begin, at - begin), ContinuesCharacter);
  const size_t width = std::max<size_t>(std::min<size_t>(range.length, end - at), 1);
  return absl::StrCat("\n", shown, "\n", std::string(indent, ' '), "^",
                      std::string(width - 1, '~'));
}

}  // namespace

CallStack Push(StackFrame frame) {
  // A chain is destroyed by recursion.
  constexpr int kMaxDepth = 256;
  int depth = 0;
  for (const StackFrame* f = frame.caller.get(); f != nullptr; f = f->caller.get()) ++depth;
  if (depth == kMaxDepth) frame.caller = nullptr;
  return std::make_shared<const StackFrame>(std::move(frame));
}

void SetStack(Origin& origin, CallStack stack) {
  if (stack != nullptr && origin.metadata.source_file.empty()) {
    origin.metadata.source_file = stack->file;
    origin.metadata.source_line = stack->line;
  }
  origin.stack = std::move(stack);
}

absl::Status Locate(const absl::Status& error, const SourceFile& file, SourceRange range) {
  if (error.ok() || IsLocated(error)) return error;
  const absl::string_view message = error.message();
  const size_t notes = std::min(message.find('\n'), message.size());
  std::string text = file.name;
  if (range.line > 0) absl::StrAppend(&text, ":", range.line, ":", range.column);
  absl::StrAppend(&text, ": error: ", message.substr(0, notes));
  if (range.line > 0 && !file.text.empty()) text += Excerpt(LineOf(file.text, range.line), range);
  absl::Status located(error.code(), absl::StrCat(text, message.substr(notes)));
  located.SetPayload(kLocatedPayload, absl::Cord());
  return located;
}

absl::Status LocateAt(const absl::Status& error, const SourceFile& file, const Origin& origin) {
  if (error.ok() || IsLocated(error)) return error;
  std::string message(error.message());
  if (origin.range.line == 0) message = absl::StrCat("at ", Printable(origin.name), ": ", message);
  if (const Metadata& metadata = origin.metadata; !metadata.source_file.empty()) {
    absl::StrAppend(&message, "\nnote: this comes from ", Printable(metadata.source_file), ":",
                    metadata.source_line);
  }
  return Locate(absl::Status(error.code(), message), file, origin.range);
}

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(c); }, ' ');
  return text;
}

bool IsLocated(const absl::Status& error) { return error.GetPayload(kLocatedPayload).has_value(); }

const std::string* FindOpaqueAttr(const OpaqueAttrs& attrs, absl::string_view key) {
  for (const auto& [name, value] : attrs) {
    if (name == key) return &value;
  }
  return nullptr;
}

}  // namespace hlojit
