// A training step's results are the next step's arguments, but JAX names them apart: what comes in
// as params['w'] goes out as result[0]['w']. This finds which argument each result continues.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "hlojit/tools/tensors/parameters.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit {

// Whether JAX calls a result so.
bool IsResultName(absl::string_view name);

struct FedBack {
  std::vector<int> positions;        // For each result, one among the parameters' arrays, or -1.
  std::vector<std::string> guesses;  // "result[0] to params", where no name says so.
};

// A part of the results can go to a free argument that has the same keys and shapes. It does if it
// has that argument's name. Parts of tuples have no names, so those that are alike go in order, but
// only if as many arguments are free for them, or else if each stands where its argument does.
FedBack FeedBack(absl::Span<const StoredTensor> results, absl::Span<const ParameterArray> arrays,
                 std::vector<bool> is_free);

}  // namespace hlojit
