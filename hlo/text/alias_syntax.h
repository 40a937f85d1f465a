// The text of `input_output_alias`, `output_to_operand_aliasing` and `buffer_donor`.
#pragma once

#include <string>
#include <vector>

#include "hlojit/hlo/module.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {

inline constexpr absl::string_view kAliasesKey = "input_output_alias";
inline constexpr absl::string_view kDonorsKey = "buffer_donor";

// `{ {RESULT_PATH}: (OPERAND, {PATH}), ... }`. A module's also say `may-alias` or `must-alias`.
std::vector<Alias> ReadAliases(Scanner& in);
std::string AliasesText(absl::Span<const Alias> aliases, bool of_module);

// `{ (PARAMETER, {PATH}), ... }`.
std::vector<Donor> ReadDonors(Scanner& in);
std::string DonorsText(absl::Span<const Donor> donors);

}  // namespace hlojit::text
