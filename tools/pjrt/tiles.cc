#include "hlojit/tools/pjrt/tiles.h"

#include "hlojit/hlo/status.h"
#include "hlojit/tools/pjrt/strided_copy.h"

namespace hlojit::pjrt {
namespace {

// In bytes, from the start of the whole array.
int64_t OffsetOf(int64_t tile, const Port& port, DimSpan whole_strides) {
  int64_t offset = 0;
  for (int64_t d = port.shard.rank(); d-- > 0; tile /= port.sharding.tiles[d]) {
    offset += tile % port.sharding.tiles[d] * port.shard.dim(d) * whole_strides[d];
  }
  return offset;
}

}  // namespace

absl::StatusOr<SharedStorage> JoinTiles(const Storages& shards, const Port& port,
                                        const Shape& whole) {
  const Sharding& sharding = port.sharding;
  if (sharding.is_replicated()) return shards[0];
  HLOJIT_ASSIGN_OR_RETURN(SharedStorage array, Storage::Allocate(whole));
  const DimVector strides = DenseStrides(whole);
  for (int64_t tile = 0; tile < Product(sharding.tiles); ++tile) {
    StridedCopy(port.shard, shards[sharding.devices[tile * sharding.copies()]]->data(),
                DenseStrides(port.shard), array->data() + OffsetOf(tile, port, strides), strides);
  }
  return array;
}

absl::StatusOr<Storages> CutIntoTiles(const SharedStorage& array, const Port& port,
                                      const Shape& whole) {
  const Sharding& sharding = port.sharding;
  Storages shards(sharding.devices.size(), array);
  if (sharding.is_replicated()) return shards;
  const DimVector strides = DenseStrides(whole);
  for (int64_t tile = 0; tile < Product(sharding.tiles); ++tile) {
    HLOJIT_ASSIGN_OR_RETURN(const SharedStorage shard, Storage::Allocate(port.shard));
    StridedCopy(port.shard, array->data() + OffsetOf(tile, port, strides), strides, shard->data(),
                DenseStrides(port.shard));
    for (int64_t copy = 0; copy < sharding.copies(); ++copy) {
      shards[sharding.devices[tile * sharding.copies() + copy]] = shard;
    }
  }
  return shards;
}

}  // namespace hlojit::pjrt
