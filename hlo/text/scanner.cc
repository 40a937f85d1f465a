#include "hlojit/hlo/text/scanner.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

namespace hlojit::text {
namespace {

constexpr absl::string_view kOpeners = "{[(";
constexpr absl::string_view kClosers = "}])";

template <typename F>
absl::string_view PrefixWhere(absl::string_view text, F belongs) {
  return text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
}

bool IsQuote(char c) { return c == '"' || c == '\''; }
bool IsAscii(char c) { return absl::ascii_isascii(c); }

int32_t Saturated(uint64_t count) { return std::min<uint64_t>(count, INT32_MAX); }

}  // namespace

bool IsNameStart(char c) { return absl::ascii_isalpha(c) || c == '_'; }
bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-'; }

std::string Quoted(absl::string_view text) {
  constexpr size_t kLongest = 80;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kLongest)),
                      text.size() > kLongest ? "...'" : "'");
}

Scanner::Scanner(absl::string_view text) : text_(text), rest_(text), token_end_(text.data()) {
  SkipSpace();
}

void Scanner::SkipSpace() {
  while (!rest_.empty()) {
    if (absl::ascii_isspace(rest_.front())) {
      rest_.remove_prefix(1);
    } else if (rest_.front() != '/') {
      return;
    } else if (absl::StartsWith(rest_, "//")) {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else if (absl::StartsWith(rest_, "/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == rest_.npos) return Fail(rest_.substr(0, 2), "this comment has no closing '*/'");
      rest_.remove_prefix(end + 2);
    } else {
      return;
    }
  }
}

char Scanner::PeekSecond() const {
  Scanner ahead = *this;
  ahead.Take(std::max<size_t>(PeekWord().size(), 1));
  return ahead.Peek();
}

absl::string_view Scanner::PeekWord() const {
  return IsNameStart(Peek()) ? PrefixWhere(rest_, IsNameCharacter) : rest_.substr(0, 0);
}

absl::string_view Scanner::PeekNumber() const {
  return PrefixWhere(rest_, [](char c) { return IsNameCharacter(c) || c == '+'; });
}

absl::string_view Scanner::Take(size_t length) {
  const absl::string_view token = rest_.substr(0, length);
  rest_.remove_prefix(token.size());
  token_end_ = rest_.data();
  SkipSpace();
  return token;
}

absl::string_view Scanner::Since(absl::string_view start) const {
  return start.substr(0, std::max<ptrdiff_t>(token_end_ - start.data(), 0));
}

bool Scanner::Accept(char symbol) {
  if (AtEnd() || rest_.front() != symbol) return false;
  Take(1);
  return true;
}

bool Scanner::Accept(absl::string_view symbols) {
  return absl::StartsWith(rest_, symbols) && !Take(symbols.size()).empty();
}

bool Scanner::AcceptWord(absl::string_view word) { return PeekWord() == word && Accept(word); }

void Scanner::Expect(char symbol) {
  if (!Accept(symbol)) Expected(Quoted({&symbol, 1}));
}

void Scanner::Expect(absl::string_view symbols) {
  if (!Accept(symbols)) Expected(Quoted(symbols));
}

absl::string_view Scanner::Word(absl::string_view what) {
  const absl::string_view word = PeekWord();
  if (word.empty()) Expected(what);
  return Take(word.size());
}

absl::string_view Scanner::Name(absl::string_view what) {
  Accept('%');
  return Word(what);
}

int64_t Scanner::Integer() {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
  if (error == std::errc::invalid_argument) {
    Expected("an integer");
  } else if (const absl::string_view digits = Take(end - rest_.begin()); error != std::errc()) {
    Fail(digits, Quoted(digits), " does not fit in 64 bits");
  }
  return value;
}

DimVector Scanner::Integers(char open, char close) {
  DimVector values;
  List(open, close, [&] { values.push_back(Integer()); });
  return values;
}

absl::string_view Scanner::TakeQuoted() {
  for (size_t i = 1; i < rest_.size(); i += rest_[i] == '\\' ? 2 : 1) {
    if (rest_[i] == rest_.front()) return Take(i + 1);
  }
  Fail(rest_.substr(0, 1), "this string has no closing quote");
  return rest_;
}

std::string Scanner::String() {
  if (!IsQuote(Peek())) Expected("a string in quotes");
  const absl::string_view quoted = TakeQuoted();
  std::string value, problem;
  if (ok() && !absl::CUnescape(quoted.substr(1, quoted.size() - 2), &value, &problem)) {
    Fail(quoted, "this string has a bad escape\nnote: a backslash is written \\\\");
  }
  return value;
}

void Scanner::SkipBrackets() {
  const absl::string_view first = rest_.substr(0, 1);
  std::string closers;
  do {
    if (AtEnd()) return Fail(first, "this ", Quoted(first), " is never closed");
    if (IsQuote(Peek())) {
      TakeQuoted();
    } else if (absl::StrContains(kClosers, Peek())) {
      Expect(closers.back());
      closers.pop_back();
    } else if (const size_t kind = kOpeners.find(Take(1)); kind != kOpeners.npos) {
      closers += kClosers[kind];
    }
  } while (!closers.empty());
}

absl::string_view Scanner::RawValue() {
  const absl::string_view start = rest_;
  if (IsQuote(Peek())) return TakeQuoted();
  if (Peek() == '{') {
    SkipBrackets();
    return Since(start);
  }
  const auto at_value_end = [&] {
    return !absl::ascii_isgraph(Peek()) || absl::StrContains(",;}])", Peek());
  };
  if (at_value_end()) Expected("a value");
  while (!at_value_end()) {
    absl::StrContains(kOpeners, Peek()) ? SkipBrackets() : static_cast<void>(Take(1));
    if (AfterSpace()) break;
  }
  return Since(start);
}

Scanner::Nested::Nested(Scanner& in, int limit) : in_(in) {
  if (++in.depth_ > limit) {
    in.Fail(in.rest_.substr(0, 1), "this is nested more than ", limit, " levels deep");
  }
}

void Scanner::Check(absl::string_view place, const absl::Status& status) {
  if (!ok() || status.ok()) return;
  error_ = status;
  error_place_ = place;
  rest_.remove_prefix(rest_.size());
}

void Scanner::Expected(absl::string_view what, absl::string_view note) {
  if (AtEnd()) {
    return Fail({token_end_, 0}, "expected ", what, ", but the text ends here", note);
  }
  absl::string_view found = PeekNumber();
  if (found.empty()) found = rest_.substr(0, 1);
  if (IsAscii(Peek())) return Fail(found, "expected ", what, ", found ", Quoted(found), note);
  Fail(found, "expected ", what, ", found a character that is not ASCII\n",
       "note: only comments and strings may hold those; web pages and word processors put in "
       "no-break spaces, curly quotes and dashes");
}

SourceRange Scanner::RangeOf(absl::string_view place) {
  const size_t offset = place.data() - text_.data();
  if (offset < counted_.offset) counted_ = {};
  const absl::string_view before = text_.substr(0, offset);
  for (size_t i = counted_.offset; (i = before.find('\n', i)) != before.npos;) {
    counted_.line_start = ++i;
    ++counted_.line;
  }
  counted_.offset = offset;
  return {Saturated(counted_.line), Saturated(offset - counted_.line_start + 1),
          Saturated(place.size())};
}

}  // namespace hlojit::text
