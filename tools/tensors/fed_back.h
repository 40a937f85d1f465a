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
  // For each result, a position among the parameters' arrays, or -1.
  std::vector<int> positions;
  std::vector<std::string> guesses;  // "result[0] to params", where no name says so.
};

// A part of the results goes to an argument that has the same keys and shapes, and either its name
// or, among those that are alike, its turn. Arrays without keys say too little for that, so they go
// by position, and only as long as all before them have.
FedBack FeedBack(absl::Span<const StoredTensor> results, absl::Span<const ParameterArray> arrays);

}  // namespace hlojit
