#include "hlojit/passes/pass.h"

#include "absl/strings/numbers.h"
#include "hlojit/hlo/status.h"

namespace hlojit {

std::string PassOptions::TakeString(absl::string_view key, absl::string_view otherwise) {
  absl::StrAppend(&known_keys_, known_keys_.empty() ? "" : ", ", key);
  auto setting = values_.extract(std::string(key));
  return setting.empty() ? std::string(otherwise) : std::move(setting.mapped());
}

absl::StatusOr<int64_t> PassOptions::TakeInt(absl::string_view key, int64_t otherwise) {
  const std::string text = TakeString(key, absl::StrCat(otherwise));
  int64_t value = 0;
  if (absl::SimpleAtoi(text, &value)) return value;
  return InvalidArgument("option ", key, " wants an integer, not '", text, "'");
}

absl::Status PassOptions::CheckAllTaken() const {
  if (values_.empty()) return absl::OkStatus();
  return InvalidArgument("there is no option '", values_.begin()->first, "'; the pass takes ",
                         known_keys_.empty() ? "none" : known_keys_);
}

}  // namespace hlojit
