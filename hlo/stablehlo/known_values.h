#pragma once

#include <deque>
#include <optional>

#include "absl/container/node_hash_map.h"
#include "hlojit/hlo/computation.h"

namespace hlojit::stablehlo {

// The small values that follow from constants, in computations that are still being built.
class KnownValues {
 public:
  // Null if it is not known. All instructions up to this one have to be well-formed.
  const Literal* Of(const Instruction& instruction);

 private:
  // By instruction id, as far as anything has asked.
  absl::node_hash_map<const Computation*, std::deque<std::optional<Literal>>> values_;
};

}  // namespace hlojit::stablehlo
