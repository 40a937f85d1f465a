#include "hlojit/hlo/text/alias_syntax.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hlojit::text {
namespace {

void ReadOperand(Scanner& in, int64_t& number, DimVector& path) {
  in.Expect('(');
  number = in.Integer();
  in.Expect(',');
  path = in.Integers();
}

std::string PathText(DimSpan path) { return absl::StrCat("{", absl::StrJoin(path, ","), "}"); }

}  // namespace

std::vector<Alias> ReadAliases(Scanner& in) {
  std::vector<Alias> aliases;
  in.List('{', '}', [&] {
    Alias& alias = aliases.emplace_back();
    alias.result_path = in.Integers();
    in.Expect(':');
    ReadOperand(in, alias.operand, alias.operand_path);
    if (in.Accept(',')) alias.must_alias = in.Word("may-alias or must-alias") == "must-alias";
    in.Expect(')');
  });
  return aliases;
}

std::string AliasesText(absl::Span<const Alias> aliases, bool of_module) {
  const auto append = [&](std::string* out, const Alias& alias) {
    const absl::string_view kind = alias.must_alias ? ", must-alias" : ", may-alias";
    absl::StrAppend(out, PathText(alias.result_path), ": (", alias.operand, ", ",
                    PathText(alias.operand_path), of_module ? kind : "", ")");
  };
  return absl::StrCat("{ ", absl::StrJoin(aliases, ", ", append), " }");
}

std::vector<Donor> ReadDonors(Scanner& in) {
  std::vector<Donor> donors;
  in.List('{', '}', [&] {
    Donor& donor = donors.emplace_back();
    ReadOperand(in, donor.parameter, donor.path);
    in.Expect(')');
  });
  return donors;
}

std::string DonorsText(absl::Span<const Donor> donors) {
  const auto append = [](std::string* out, const Donor& donor) {
    absl::StrAppend(out, "(", donor.parameter, ", ", PathText(donor.path), ")");
  };
  return absl::StrCat("{ ", absl::StrJoin(donors, ", ", append), " }");
}

}  // namespace hlojit::text
