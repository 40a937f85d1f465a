// The function that a module begins with, as its user calls it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"
#include "hlojit/hlo/stablehlo/bytecode/jax_export.h"
#include "hlojit/hlo/stablehlo/entry_shardings.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

struct Entry {
  const Operation* function;
  // The module's config, and an entry that has only its parameters.
  Module signature;
  // For each argument of the function, its parameter; or null for the index of the platform.
  std::vector<Instruction*> parameters;
  int64_t platform = 0;
  std::vector<Shape> results;  // With tuples flattened.
  // An error matters only to those who ask for them, unless the module takes shards.
  absl::StatusOr<EntryShardings> shardings;
  // Whether each partition runs the module. The shapes above are then those of shards.
  bool takes_shards = false;
};

// `exported` is null unless the program has come from a jax.export file.
absl::StatusOr<Entry> FindEntry(const Program& program, const JaxExport* exported);

}  // namespace hlojit::stablehlo
