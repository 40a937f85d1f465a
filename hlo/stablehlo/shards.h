// Between whole arrays and their shards, in a module that every partition runs.
#pragma once

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/sharding.h"

namespace hlojit::stablehlo {

// It remembers what it has joined, so that an array which is only cut up again is never gathered.
class Shards {
 public:
  // The whole array, on every partition.
  absl::StatusOr<Instruction*> Join(Builder& b, Instruction* shard, const Sharding& sharding);
  // This partition's shard.
  absl::StatusOr<Instruction*> Cut(Builder& b, Instruction* whole, const Sharding& sharding);

 private:
  absl::flat_hash_map<const Instruction*, std::pair<Sharding, Instruction*>> joined_from_;
};

// Has partition 0 alone make `call`, and gives every partition its results. `call` builds with the
// builder and the operands that it is given.
Instruction* OnFirstPartition(Builder& b, InstructionSpan operands,
                              absl::FunctionRef<Instruction*(Builder&, InstructionSpan)> call);

}  // namespace hlojit::stablehlo
