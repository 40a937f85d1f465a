#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "absl/status/statusor.h"

namespace hlojit {

struct FreeBuffer {
  void operator()(void* memory) const { std::free(memory); }
};
using Buffer = std::unique_ptr<void, FreeBuffer>;

// Uninitialized memory, aligned to 64; if large, on huge pages where the system offers them.
// Returns ResourceExhausted if there is not enough.
absl::StatusOr<Buffer> AllocateBuffer(int64_t bytes);

}  // namespace hlojit
