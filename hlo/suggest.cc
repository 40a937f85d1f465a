#include "hlojit/hlo/suggest.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "llvm/ADT/StringRef.h"

namespace hlojit {

std::string DidYouMean(absl::string_view word, absl::Span<const absl::string_view> known) {
  constexpr size_t kLongestWord = 200;  // An edit distance takes quadratic time.
  constexpr size_t kShortestAbbreviation = 3;
  if (word.size() > kLongestWord) return "";
  const llvm::StringRef typed(word.data(), word.size());
  const unsigned most_edits = (word.size() + 1) / 3;
  // The least of: whether it is no abbreviation, the number of edits, the name.
  std::optional<std::tuple<bool, unsigned, absl::string_view>> best;
  for (absl::string_view name : known) {
    const llvm::StringRef candidate(name.data(), name.size());
    const unsigned edits = typed.edit_distance_insensitive(candidate);
    const bool abbreviates =
        word.size() >= kShortestAbbreviation && candidate.starts_with_insensitive(typed);
    if (!abbreviates && edits > most_edits) continue;
    const std::tuple score(!abbreviates, edits, name);
    best = std::min(best.value_or(score), score);
  }
  return best ? absl::StrCat("\nnote: did you mean '", std::get<2>(*best), "'?") : "";
}

}  // namespace hlojit
