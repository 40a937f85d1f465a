#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/hlo/source.h"
#include "hlojit/hlo/status.h"

namespace hlojit::text {

inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A cursor in HLO or MLIR text. Tokens depend on their context (`0_1x2_3`, `2x3xf32`), so the
// grammar asks for the one that it expects. The cursor always rests at the start of a token.
//
// The first error sticks and moves the cursor to the end, where every read gives an empty value.
// So a caller checks ok() only before it relies on what it read. A copy looks ahead.
class Scanner {
 public:
  explicit Scanner(absl::string_view text);

  bool AtEnd() const { return rest_.empty(); }
  absl::string_view rest() const { return rest_; }
  char Peek() const { return AtEnd() ? '\0' : rest_.front(); }
  // The first character of the token after Peek() or, if a word is next, after that.
  char PeekSecond() const;
  // The name or keyword at the cursor, if any.
  absl::string_view PeekWord() const;
  // The characters that could belong to a number.
  absl::string_view PeekNumber() const;
  // Whether space or a comment lies just before the cursor.
  bool AfterSpace() const { return token_end_ != rest_.data(); }

  absl::string_view Take(size_t length);
  // The text from `start`, an earlier rest(), to the end of the last token taken.
  absl::string_view Since(absl::string_view start) const;
  bool Accept(char symbol);
  bool Accept(absl::string_view symbols);
  bool AcceptWord(absl::string_view word);
  void Expect(char symbol);
  void Expect(absl::string_view symbols);

  // `what` completes "expected ..." if something else is there.
  absl::string_view Word(absl::string_view what);
  absl::string_view Name(absl::string_view what);  // Without its optional `%`.
  int64_t Integer();
  std::string String();
  // An attribute's value of any form, as written.
  absl::string_view RawValue();

  // Calls `item` for each item of a list with commas between them.
  template <typename F>
  void List(char open, char close, const F& item) {
    Expect(open);
    if (Accept(close)) return;
    do {
      item();
    } while (Accept(','));
    if (!Accept(close)) Expected(absl::StrCat("',' or '", absl::string_view(&close, 1), "'"));
  }
  DimVector Integers(char open = '{', char close = '}');

  // Bounds the recursion of the grammar: past the limit, making one is an error.
  class Nested {
   public:
    // The default is far beyond what producers write, and far within a thread's stack.
    explicit Nested(Scanner& in, int limit = 100);
    ~Nested() { --in_.depth_; }

   private:
    Scanner& in_;
  };

  bool ok() const { return error_.ok(); }
  const absl::Status& error() const { return error_; }
  absl::string_view error_place() const { return error_place_; }
  // `place` is a part of the text. An OK status changes nothing.
  void Check(absl::string_view place, const absl::Status& status);
  template <typename... Pieces>
  void Fail(absl::string_view place, const Pieces&... pieces) {
    if (ok()) Check(place, InvalidArgument(pieces...));
  }
  // "expected WHAT, found ...", at the cursor.
  void Expected(absl::string_view what, absl::string_view note = "");

  // Takes time in proportion to the distance from the last call's place, if that was earlier.
  SourceRange RangeOf(absl::string_view place);

 private:
  void SkipSpace();
  absl::string_view TakeQuoted();
  void SkipBrackets();

  absl::string_view text_;
  absl::string_view rest_;
  const char* token_end_;
  int depth_ = 0;
  absl::Status error_;
  absl::string_view error_place_;
  struct {
    size_t offset = 0;
    size_t line_start = 0;
    int64_t line = 1;
  } counted_;
};

// In single quotes, escaped and cut to a length that suits a message.
std::string Quoted(absl::string_view text);

bool IsNameStart(char c);
bool IsNameCharacter(char c);

}  // namespace hlojit::text
