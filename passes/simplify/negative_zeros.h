// Which arrays can hold -0.0. Adding 0.0 leaves every other number as it is.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// The two terms of an add, or of a 16-bit float add in the form that normalization gives it.
std::optional<std::pair<Instruction*, Instruction*>> AsSum(Instruction& op);
// Whether it is a scatter that adds its updates to one array.
bool IsScatterAdd(const Instruction& op);

class NegativeZeros {
 public:
  explicit NegativeZeros(const Module& module);

  // `value` has to be one that the module had when it was analyzed, under the same id.
  bool MayBeIn(const Instruction& value) const { return values_.at(&value.parent())[value.id()]; }

 private:
  // Returns whether it found them in another slot of some loop.
  bool Propagate(const Computation& computation);
  bool Derive(Instruction& op) const;
  bool Enter(const Computation& body, InstructionSpan state);

  absl::flat_hash_map<const Computation*, std::vector<bool>> values_;  // By id.
  absl::flat_hash_map<const Computation*, std::vector<bool>> slots_;   // Of each loop body.
};

}  // namespace hlojit
