// Passes that turn any verified module into the core ops, in the order in which they run.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Turns `bitcast` into transposes and a reshape, and a bitcast-convert that splits or joins parts
// of a byte into shifts. Drops the layouts, which then mean nothing.
absl::StatusOr<bool> LowerBitcasts(Module& module);

// Gives each collective its meaning on one device, and refuses those that need several.
absl::StatusOr<bool> LowerCollectives(Module& module);

// Removes the ops that change no value, and gives other spellings of an op its usual one. Refuses
// a constant whose value was left out of the text.
absl::StatusOr<bool> Canonicalize(Module& module);

// Inlines every call and fusion. Refuses a module that this would blow up.
absl::StatusOr<bool> InlineCalls(Module& module);

// Turns tokens into empty tuples.
absl::StatusOr<bool> RemoveTokens(Module& module);

absl::StatusOr<bool> ExpandRngBitGenerators(Module& module);

// Makes the state of each loop one tuple of arrays.
absl::StatusOr<bool> FlattenLoopState(Module& module);

// Afterwards only constants, custom calls and the ops that pass values on touch an empty array.
absl::StatusOr<bool> RemoveEmptyArrays(Module& module);

// Transposes around each sort, so that it runs along the last dimension.
absl::StatusOr<bool> MoveSortAxesLast(Module& module);

// Where the comparator of such a sort orders by keys, computes those beforehand as unsigned
// integers, and sorts with a custom call.
absl::StatusOr<bool> ExtractSortKeys(Module& module);

}  // namespace hlojit
