// Every op that the StableHLO reader knows, once. Both readers and the converter use this table.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace hlojit {
class Instruction;
}

namespace hlojit::stablehlo {

class OpContext;

// In the place of a count of operands. Only an op of the second kind may take or give tuples and
// tokens.
inline constexpr int kAnyArrays = -1;
inline constexpr int kAnyValues = -2;

struct OpRow {
  absl::string_view name;  // StableHLO's and func's ops are listed without their dialect.
  int operands;
  // Builds the op's one result, or else the tuple of its results. Null for the ops that give a
  // module its structure, which the converter handles itself.
  Instruction* (*convert)(OpContext&);
  // The attributes, in the order in which bytecode stores them without their names. `name*` is only
  // in the op's second version. `name:key` is `key = ...` in pretty text, and `name:0` is the first
  // value there that has no key.
  absl::string_view attributes;
  int newest_version = 1;
};

// By the name in text or bytecode: "stablehlo.add", "vhlo.add_v1", "chlo.erf". Null if unknown.
const OpRow* FindOp(absl::string_view name);
// Why FindOp has no row of that name.
absl::Status UnknownOp(absl::string_view name);

// The attributes that bytecode stores for the op of this name and row.
std::vector<absl::string_view> PropertyNames(absl::string_view name, const OpRow& row);
// The attribute that pretty text gives under `key`. Empty if the op has none such.
absl::string_view AttributeSpelled(const OpRow& row, absl::string_view key);

}  // namespace hlojit::stablehlo
