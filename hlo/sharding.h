#pragma once

#include <cstdint>
#include <string>

#include "hlojit/hlo/shape.h"

namespace hlojit {

// How an array is shared out among the partitions of a module. With four of them, tiles = {2, 1}
// and devices = {0, 2, 1, 3} give the upper half of a matrix to partitions 0 and 2, and the lower
// half to 1 and 3. What a partition holds is its shard.
struct Sharding {
  DimVector tiles;      // Into how many equal parts each dimension is cut.
  int64_t addends = 1;  // If more, a tile is the sum of so many shards: JAX's `unreduced`.
  // Each partition once, as a row-major array of the dimensions [tiles..., addends, copies].
  DimVector devices;
  std::string memory_kind;  // Such as "pinned_host". Empty if the module names none.

  int64_t copies() const { return static_cast<int64_t>(devices.size()) / Product(tiles) / addends; }
  bool is_replicated() const { return copies() == static_cast<int64_t>(devices.size()); }
  bool operator==(const Sharding&) const = default;
};

}  // namespace hlojit
