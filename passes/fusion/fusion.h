#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Splits long reductions in two, so that they divide among threads and read memory in order. The
// cut depends on the shape alone.
absl::StatusOr<bool> SplitReductions(Module& module);

// Pads a window's operand in memory where its taps would otherwise each test every lane.
absl::StatusOr<bool> PadWindows(Module& module);

// Puts every op that generated code computes into a fusion, with the producers that are better
// recomputed than stored. Outside the fusions remain control flow, library calls, sorts,
// parameters, constants and aliases.
absl::StatusOr<bool> Fuse(Module& module);

// Whether the result is the operand's memory, or part of it, under another shape.
bool IsAlias(const Instruction& instruction);

}  // namespace hlojit
