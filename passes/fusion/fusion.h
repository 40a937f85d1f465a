#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Puts every op that generated code computes into a fusion, with the producers that are better
// recomputed than stored. Outside the fusions remain control flow, library calls, sorts,
// parameters, constants and aliases.
absl::StatusOr<bool> Fuse(Module& module);

}  // namespace hlojit
