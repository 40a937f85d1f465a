#include "hlojit/tools/engine/blocks.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "hlojit/hlo/status.h"

namespace hlojit::engine {
namespace {

constexpr int64_t kMinSpareBytes = 64 << 10;  // malloc recycles smaller ones by itself.

struct Spare {
  Buffer memory;
  int64_t bytes;
};

struct Spares {
  // So that freeing a block allocates nothing.
  Spares() { oldest_first.reserve(Block::kMaxSpareBytes / kMinSpareBytes); }

  // Nobody waits for it: in the child of a fork, it may be held by a thread that is gone.
  std::mutex mutex;
  std::vector<Spare> oldest_first;
  int64_t bytes = 0;
};

Spares& TheSpares() {
  static auto* const spares = new Spares;
  return *spares;
}

bool MayBeSpare(int64_t bytes) { return bytes >= kMinSpareBytes && bytes <= Block::kMaxSpareBytes; }

// Has no memory if none fits.
Spare TakeSpare(int64_t bytes) {
  Spares& spares = TheSpares();
  const std::unique_lock lock(spares.mutex, std::try_to_lock);
  for (size_t i = lock ? spares.oldest_first.size() : 0; i-- > 0;) {
    Spare& spare = spares.oldest_first[i];
    if (spare.bytes < bytes || spare.bytes > bytes + bytes / 4) continue;
    Spare taken = std::move(spare);
    spares.oldest_first.erase(spares.oldest_first.begin() + i);
    spares.bytes -= taken.bytes;
    return taken;
  }
  return {nullptr, bytes};
}

}  // namespace

absl::StatusOr<Block> Block::Allocate(int64_t bytes) {
  Spare spare = MayBeSpare(bytes) ? TakeSpare(bytes) : Spare{nullptr, bytes};
  if (spare.memory == nullptr) {
    HLOJIT_ASSIGN_OR_RETURN(spare.memory, AllocateBuffer(bytes));
  }
  Block block;
  block.memory_ = std::move(spare.memory);
  block.bytes_ = spare.bytes;
  return block;
}

Block::~Block() {
  if (memory_ == nullptr || !MayBeSpare(bytes_)) return;
  Spares& spares = TheSpares();
  const std::unique_lock lock(spares.mutex, std::try_to_lock);
  if (!lock) return;
  auto first_kept = spares.oldest_first.begin();
  for (spares.bytes += bytes_; spares.bytes > kMaxSpareBytes; ++first_kept) {
    spares.bytes -= first_kept->bytes;
  }
  spares.oldest_first.erase(spares.oldest_first.begin(), first_kept);
  spares.oldest_first.push_back({std::move(memory_), bytes_});
}

}  // namespace hlojit::engine
