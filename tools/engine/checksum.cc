#include "hlojit/tools/engine/checksum.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hlojit/codegen/link/digest.h"

namespace hlojit::engine {

std::string WithChecksum(absl::string_view contents) {
  return absl::StrCat(Digest().Add(contents).Finish(), contents);
}

absl::string_view CheckedContents(absl::string_view bytes) {
  const absl::string_view contents = absl::ClippedSubstr(bytes, Digest::kLength);
  return absl::StartsWith(bytes, Digest().Add(contents).Finish()) ? contents : "";
}

}  // namespace hlojit::engine
