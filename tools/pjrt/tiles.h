// Between a whole array and its shards, for a program that takes whole arrays.
#pragma once

#include "absl/container/inlined_vector.h"
#include "hlojit/tools/pjrt/buffer.h"
#include "hlojit/tools/pjrt/program.h"

namespace hlojit::pjrt {

using Storages = absl::InlinedVector<SharedStorage, 8>;

// `shards` are by partition. A replicated array is not copied.
absl::StatusOr<SharedStorage> JoinTiles(const Storages& shards, const Port& port,
                                        const Shape& whole);
// Partitions that hold the same tile share its storage.
absl::StatusOr<Storages> CutIntoTiles(const SharedStorage& array, const Port& port,
                                      const Shape& whole);

}  // namespace hlojit::pjrt
