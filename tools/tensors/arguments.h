// From the user's --input values to a computation's arguments.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/computation.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit {

struct BoundArguments {
  std::vector<Literal> values;     // One for each parameter.
  std::vector<std::string> notes;  // What was left unused or assumed, for the user to see.
};

// Each input is a tensor file, NAME=FILE or NAME=VALUE. What has a parameter's name goes to that
// parameter, and the rest fills the other parameters in order, tuples flattened depth first. An
// archive goes by name if any of its keys is a parameter's, and NAME=... overrides it. Every shard
// gets the same VALUE. An archive of named results continues the arguments, as fed_back.h says. A
// parameter's unknown sizes are the input's.
absl::StatusOr<BoundArguments> BindArguments(const Computation& computation,
                                             absl::Span<const std::string> inputs,
                                             Shard shard = {});

}  // namespace hlojit
