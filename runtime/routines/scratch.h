// A call's scratch memory is the arena, followed by one workspace for each thread.
//
// A kernel that runs on few threads needs room on only those, so the workspaces shrink with the
// thread's number. A sort of 320 MB on one thread, beside products of 1 MB on up to 64, gives the
// tiers {64 threads, 1 MB} and {1 thread, 319 MB more}.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace hlojit {

// The first `threads` threads each have `bytes` of workspace on account of this tier.
struct WorkspaceTier {
  int64_t threads;
  int64_t bytes;
};

// Of the first `threads` threads together, and so also where the next one's workspace begins.
inline int64_t WorkspaceBytes(std::span<const WorkspaceTier> tiers, int64_t threads) {
  int64_t bytes = 0;
  for (const WorkspaceTier& tier : tiers) bytes += std::min(threads, tier.threads) * tier.bytes;
  return bytes;
}

}  // namespace hlojit
