#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// The shadow cannot follow a side effect, nor a float's bits through integers. It then starts again
// from the module's value, and so misses whatever error that value has. This finds all the values
// that depend on such an op.
class BlindSpots {
 public:
  // `module` has only core ops.
  explicit BlindSpots(const Module& module);

  // The op that hides the error of this array of `op`, or null.
  const Instruction* Behind(const Instruction& op, size_t leaf) const;

 private:
  using Causes = std::vector<const Instruction*>;  // One for each array of a value.

  Causes Trace(const Computation& computation, const Causes& parameter);
  Causes Of(const Instruction& op);

  absl::flat_hash_map<const Instruction*, Causes> causes_;
};

}  // namespace hlojit
