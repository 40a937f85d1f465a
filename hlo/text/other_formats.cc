#include "hlojit/hlo/text/other_formats.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {
namespace {

constexpr absl::string_view kHowToExport =
    "\nnote: jax.jit(f).lower(*args).as_text() gives a module";

bool IsUtf16(absl::string_view text) {
  if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF")) return true;
  // Without a byte-order mark, every other byte of ASCII text is zero.
  return text.size() >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) &&
         (text[1] == 0) == (text[3] == 0);
}

bool IsBinary(absl::string_view text) {
  constexpr size_t kSample = 256;
  return std::ranges::any_of(text.substr(0, kSample), [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  });
}

// The same two bytes may occur by chance in binary data, but that has zero bytes too.
bool IsColoured(absl::string_view text) {
  return absl::StrContains(text, "\x1B[") && !absl::StrContains(text, '\0');
}

bool IsQuoted(Scanner in) {
  return (in.Accept('\'') || in.Accept('"')) &&
         (in.Accept("HloModule") || in.Accept("module") || in.Accept("#loc"));
}

bool IsJaxpr(Scanner in) {
  return (in.Accept('{') && in.AcceptWord("lambda")) ||
         (in.AcceptWord("let") && absl::StrContains(in.rest(), "{ lambda"));
}

}  // namespace

absl::Status RefuseOtherFormats(absl::string_view text) {
  if (IsUtf16(text)) {
    return InvalidArgument("the file is in UTF-16 or UTF-32; save it as UTF-8\n",
                           "note: Windows PowerShell's > writes UTF-16");
  }
  const Scanner in(text);
  if (IsJaxpr(in)) return InvalidArgument("this is a jaxpr, not HLO", kHowToExport);
  if (absl::StartsWith(in.rest(), "```")) {
    return InvalidArgument("this is a Markdown code fence; remove the lines with ```");
  }
  if (IsQuoted(in)) {
    return InvalidArgument(
        "the module is quoted, as a notebook shows a string; print() it instead");
  }
  if (IsColoured(text)) {
    return InvalidArgument("the text holds a terminal's colour codes (ESC [ ... m)\n",
                           "note: print the module without colour, or remove them with ",
                           R"(sed 's/\x1b\[[0-9;]*m//g')");
  }
  if (absl::StartsWith(text, "\x1F\x8B")) {
    return InvalidArgument("the file is compressed with gzip; unpack it first");
  }
  if (IsBinary(text)) {
    return InvalidArgument("this is binary data, not HLO text\n",
                           "note: a proto's file name has to end in .pb");
  }
  return absl::OkStatus();
}

}  // namespace hlojit::text
