// How deep and how large a module may be. docs/limits.md lists these for users.
#pragma once

#include <cstdint>

#include "hlojit/hlo/status.h"

namespace hlojit {

// Later stages recurse into loops, branches and reducers. Calls do not count: they are inlined.
inline constexpr int kMaxNesting = 256;
inline constexpr int kMaxCallDepth = 10'000;
// Each use of a computation is compiled by itself, so a few dozen that each use the next twice
// would fill any memory. This many added instructions take about a gigabyte.
inline constexpr int64_t kMaxCopiedInstructions = 2'000'000;
// A few characters can name any number of devices, and each one takes memory.
inline constexpr int kMaxDevices = 1 << 16;

inline absl::Status NestedTooDeeply(int limit) {
  return InvalidArgument("computations are nested more than ", limit, " deep");
}

inline absl::Status TooManyCopies() {
  return absl::ResourceExhaustedError(absl::StrCat(
      "a copy of each computation for each use, up to this one, adds more than ",
      kMaxCopiedInstructions, " instructions\nnote: a while loop repeats work without copying it"));
}

}  // namespace hlojit
