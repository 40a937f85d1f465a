// Passes that turn any verified module into the core ops, in the order in which they run.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Turns `bitcast` into transposes and a reshape, and a bitcast-convert that splits or joins parts
// of a byte into shifts. Drops the layouts, which then mean nothing.
absl::StatusOr<bool> LowerBitcasts(Module& module);

// Turns each collective into custom calls that move data between devices, and ordinary ops.
absl::StatusOr<bool> LowerCollectives(Module& module);

// Removes the ops that change no value, and gives other spellings of an op its usual one. Refuses
// a constant whose value was left out of the text.
absl::StatusOr<bool> Canonicalize(Module& module);

// Inlines every call and fusion. Leaves no dead code.
absl::StatusOr<bool> InlineCalls(Module& module);

// Turns tokens into empty tuples. Those in the entry's signature stay, and hold no data.
absl::StatusOr<bool> RemoveTokens(Module& module);

// Gives each bounded dynamic array its full size, carries the run-time sizes as scalars beside it,
// and hides what lies past them from the ops that would read it.
absl::StatusOr<bool> PadDynamicSizes(Module& module);

// Expands batch-norm-*, scan and select-and-scatter. Cholesky, triangular-solve and XLA's calls for
// QR and eigenvalues become JAX's calls.
absl::StatusOr<bool> ExpandComposites(Module& module);

// Expands `map`. A reduce, reduce-window, scatter or sort becomes a loop unless its computation is
// scalar elementwise code.
absl::StatusOr<bool> ExpandElementFunctions(Module& module);
// That loop, whatever the computation. Null for any other op.
Instruction* ElementFunctionInLoop(const Instruction& op, Builder& b);

// Turns `rng` and rng-get-and-update-state into pure ops on one Philox state, which starts from the
// run's seed and passes through loops and branches.
absl::StatusOr<bool> ThreadRandomState(Module& module);

absl::StatusOr<bool> ExpandRngBitGenerators(Module& module);

// Splits complex arrays into real and imaginary ones. Complex types stay only on the entry's
// parameters and result, on fft and on custom-call, each behind a bitcast-convert.
absl::StatusOr<bool> SplitComplexNumbers(Module& module);

// Makes the state of each loop one tuple of arrays.
absl::StatusOr<bool> FlattenLoopState(Module& module);

// Afterwards only constants, custom calls and the ops that pass values on touch an empty array.
absl::StatusOr<bool> RemoveEmptyArrays(Module& module);

// Where a comparator orders float keys by a plain LT or GT, which leaves a NaN's place open, makes
// NaN the greatest key.
absl::StatusOr<bool> OrderNansInSorts(Module& module);

}  // namespace hlojit
