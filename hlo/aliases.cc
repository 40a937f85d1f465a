#include "hlojit/hlo/aliases.h"

#include "absl/strings/str_join.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit {

absl::StatusOr<std::vector<Alias>> ReadAliases(const OpaqueAttrs& attrs, absl::string_view key) {
  std::vector<Alias> aliases;
  const std::string* list = FindOpaqueAttr(attrs, key);
  if (list == nullptr) return aliases;
  // `{RESULT_PATH}: (OPERAND, {PATH})`, perhaps with `may-alias` or `must-alias`.
  text::Scanner in(*list);
  in.List('{', '}', [&] {
    Alias& alias = aliases.emplace_back();
    if (key != kDonorsKey) {
      alias.result_path = in.Integers();
      in.Expect(':');
    }
    in.Expect('(');
    alias.operand = in.Integer();
    in.Expect(',');
    alias.operand_path = in.Integers();
    if (in.Accept(',')) alias.must_alias = in.Word("may-alias or must-alias") == "must-alias";
    in.Expect(')');
  });
  if (!in.ok()) return InvalidArgument("in ", key, ": ", in.error().message());
  return aliases;
}

void AddAliases(absl::Span<const Alias> aliases, absl::string_view key, OpaqueAttrs& attrs) {
  const auto append = [&](std::string* out, const Alias& alias) {
    if (key != kDonorsKey) absl::StrAppend(out, "{", absl::StrJoin(alias.result_path, ","), "}: ");
    absl::StrAppend(out, "(", alias.operand, ", {", absl::StrJoin(alias.operand_path, ","), "}");
    if (key == kModuleAliasesKey) *out += alias.must_alias ? ", must-alias" : ", may-alias";
    *out += ")";
  };
  if (aliases.empty()) return;
  attrs.emplace_back(key, absl::StrCat("{ ", absl::StrJoin(aliases, ", ", append), " }"));
}

absl::StatusOr<int> LeafNumber(const Shape& shape, DimSpan path) {
  if (path.empty() && !shape.is_tuple()) return 0;
  if (path.empty() || path[0] < 0 || path[0] >= std::ssize(shape.elements())) {
    return InvalidArgument("an alias has an index that names no array");
  }
  HLOJIT_ASSIGN_OR_RETURN(const int within, LeafNumber(shape.elements()[path[0]], path.subspan(1)));
  return shape.LeavesBefore(path[0]) + within;
}

absl::StatusOr<int> OperandLeafNumber(const Shape& operands, const Alias& alias) {
  DimVector path = {alias.operand};
  path.insert(path.end(), alias.operand_path.begin(), alias.operand_path.end());
  return LeafNumber(operands, path);
}

}  // namespace hlojit
