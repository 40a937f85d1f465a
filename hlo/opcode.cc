#include "hlojit/hlo/opcode.h"

namespace hlojit {
namespace {

struct OpRow {
  absl::string_view name;
  int arity;
  uint32_t traits;
};

constexpr OpRow kRows[] = {
#define HLOJIT_OP(name, text, arity, attrs, rule, traits) {text, arity, traits},
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP
};

const OpRow& RowOf(Opcode opcode) { return kRows[static_cast<int>(opcode)]; }

}  // namespace

absl::string_view Name(Opcode opcode) { return RowOf(opcode).name; }
int Arity(Opcode opcode) { return RowOf(opcode).arity; }
bool Has(Opcode opcode, Trait trait) { return (RowOf(opcode).traits & trait) != 0; }

std::optional<Opcode> OpcodeNamed(absl::string_view name) {
  for (Opcode opcode : kAllOpcodes) {
    if (Name(opcode) == name) return opcode;
  }
  return std::nullopt;
}

}  // namespace hlojit
