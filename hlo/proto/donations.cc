#include "hlojit/hlo/proto/donations.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlojit::proto {
namespace {

std::string Argument(const auto& entry) {
  return absl::StrCat(entry.parameter(), ", {", absl::StrJoin(entry.parameter_path(), ","), "}");
}

void AppendAlias(std::string* out, const Aliases::Entry& entry) {
  absl::StrAppend(out, "{", absl::StrJoin(entry.result_path(), ","), "}: (", Argument(entry),
                  entry.kind() == 2 ? ", must-alias)" : ", may-alias)");
}

void AppendDonor(std::string* out, const Donors::Entry& entry) {
  absl::StrAppend(out, "(", Argument(entry), ")");
}

}  // namespace

OpaqueAttrs ReadDonations(const Module& message) {
  OpaqueAttrs attrs;
  const auto add = [&](const char* key, const auto& entries, auto append) {
    if (entries.empty()) return;
    attrs.emplace_back(key, absl::StrCat("{ ", absl::StrJoin(entries, ", ", append), " }"));
  };
  add("input_output_alias", message.input_output_alias().entries(), AppendAlias);
  add("buffer_donor", message.buffer_donor().entries(), AppendDonor);
  return attrs;
}

}  // namespace hlojit::proto
