#include "hlojit/hlo/proto/aliases.h"

#include <type_traits>

#include "hlojit/hlo/aliases.h"
#include "hlojit/hlo/status.h"

namespace hlojit::proto {
namespace {

constexpr int kMayAlias = 1;
constexpr int kMustAlias = 2;

template <typename Entry>
void Read(const google::protobuf::RepeatedPtrField<Entry>& entries, absl::string_view key,
          OpaqueAttrs& attrs) {
  std::vector<hlojit::Alias> aliases;
  for (const Entry& entry : entries) {
    hlojit::Alias& alias = aliases.emplace_back();
    alias.operand = entry.operand();
    alias.operand_path.assign(entry.operand_path().begin(), entry.operand_path().end());
    if constexpr (std::is_same_v<Entry, Alias>) {
      alias.result_path.assign(entry.result_path().begin(), entry.result_path().end());
      alias.must_alias = entry.kind() == kMustAlias;
    }
  }
  AddAliases(aliases, key, attrs);
}

// `add` gives a new entry.
absl::Status Write(const OpaqueAttrs& attrs, absl::string_view key, const auto& add) {
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<hlojit::Alias> aliases,
                          hlojit::ReadAliases(attrs, key));
  for (const hlojit::Alias& alias : aliases) {
    auto* entry = add();
    entry->set_operand(alias.operand);
    entry->mutable_operand_path()->Assign(alias.operand_path.begin(), alias.operand_path.end());
    if constexpr (std::is_same_v<decltype(entry), Alias*>) {
      entry->mutable_result_path()->Assign(alias.result_path.begin(), alias.result_path.end());
      if (key == kModuleAliasesKey) entry->set_kind(alias.must_alias ? kMustAlias : kMayAlias);
    }
  }
  return absl::OkStatus();
}

}  // namespace

void ReadAliases(const Module& message, OpaqueAttrs& attrs) {
  Read(message.input_output_alias().entries(), kModuleAliasesKey, attrs);
  Read(message.buffer_donor().entries(), kDonorsKey, attrs);
}

void ReadAliases(const Instruction& message, OpaqueAttrs& attrs) {
  Read(message.aliases(), kCallAliasesKey, attrs);
}

absl::Status WriteAliases(const OpaqueAttrs& attrs, Module& message) {
  HLOJIT_RETURN_IF_ERROR(Write(attrs, kModuleAliasesKey, [&] {
    return message.mutable_input_output_alias()->add_entries();
  }));
  return Write(attrs, kDonorsKey, [&] { return message.mutable_buffer_donor()->add_entries(); });
}

absl::Status WriteAliases(const OpaqueAttrs& attrs, Instruction& message) {
  return Write(attrs, kCallAliasesKey, [&] { return message.add_aliases(); });
}

}  // namespace hlojit::proto
