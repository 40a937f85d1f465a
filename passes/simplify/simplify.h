// Passes that make a module cheaper and keep every bit that the numerics fix. They expect lowering
// and the precision passes to have run: see CanSimplify.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/pass.h"

namespace hlojit {

// Algebra, data movement and constants, in one walk, since each exposes work for the others.
absl::StatusOr<bool> Simplify(Module& module);

// Computes equal values once, and merges computations of one structure.
absl::StatusOr<bool> MergeDuplicates(Module& module);

absl::StatusOr<bool> RemoveDeadCode(Module& module);

// Removes loop state that is unused, constant, or always equal to other state.
absl::StatusOr<bool> SimplifyLoopState(Module& module);

// Computes before a loop what is the same on every trip, unless it fuses into its users for free.
absl::StatusOr<bool> HoistLoopInvariants(Module& module);

// Replaces a short, light loop by copies of its body. Options: `max-trips`, and `budget`, the most
// operations that the copies may hold.
absl::StatusOr<bool> UnrollLoops(Module& module, PassOptions& options);

// Changes values: skips roundings to 16-bit floats, and multiplies by reciprocals.
absl::StatusOr<bool> ApplyFastMath(Module& module);

}  // namespace hlojit
