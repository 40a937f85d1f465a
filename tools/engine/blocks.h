#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "hlojit/runtime/buffer.h"

namespace hlojit::engine {

// Uninitialized memory for an array or for one call's scratch, aligned to 64.
//
// A loop in Python asks for the same sizes on every trip, and fresh pages can cost more than the
// work on them. So the process keeps the blocks that were freed last, up to kMaxSpareBytes, and
// gives all others back.
class Block {
 public:
  static constexpr int64_t kMaxSpareBytes = int64_t{64} << 20;

  // Returns ResourceExhausted if there is not enough.
  static absl::StatusOr<Block> Allocate(int64_t bytes);

  Block() = default;
  Block(Block&&) noexcept = default;
  Block& operator=(Block&&) noexcept = default;
  ~Block();

  void* data() const { return memory_.get(); }

 private:
  Buffer memory_;
  int64_t bytes_ = 0;
};

}  // namespace hlojit::engine
