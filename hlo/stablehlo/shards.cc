#include "hlojit/hlo/stablehlo/shards.h"

#include <vector>

#include "hlojit/hlo/stablehlo/shardy.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/parsed_instruction.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

// The dimensions of Sharding::devices.
DimVector GridOf(const Sharding& sharding) {
  DimVector grid = sharding.tiles;
  grid.insert(grid.end(), {sharding.addends, sharding.copies()});
  return grid;
}

// A collective among the partitions that differ only along dimension `d` of the grid.
CollectiveAttrs Along(const Sharding& sharding, int64_t d) {
  const DimVector grid = GridOf(sharding);
  const int64_t stride = RowMajorStrides(grid)[d];
  CollectiveAttrs attrs = {.channel_id = 1, .use_global_device_ids = true};
  for (int64_t first = 0; first < std::ssize(sharding.devices); ++first) {
    if (first / stride % grid[d] != 0) continue;
    DimVector& group = attrs.replica_groups.emplace_back();
    for (int64_t i = 0; i < grid[d]; ++i) group.push_back(sharding.devices[first + i * stride]);
  }
  return attrs;
}

// This partition's position along dimension `d` of the grid, times `scale`.
Instruction* Position(Builder& b, const Sharding& sharding, int64_t d, int64_t scale) {
  const DimVector grid = GridOf(sharding);
  if (grid[d] == 1) return b.Scalar(ElementType::kS64, 0);
  const int64_t stride = RowMajorStrides(grid)[d];
  Literal table(Shape(ElementType::kS64, {std::ssize(sharding.devices)}));
  for (int64_t i = 0; i < std::ssize(sharding.devices); ++i) {
    table.SetBits(sharding.devices[i], i / stride % grid[d] * scale);
  }
  return b.Reshape(b.DynamicSlice(b.Constant(table), {b.Op(kPartitionId, {})}, {1}), {});
}

// `shape`, with each of its arrays and tokens made by `leaf` from that of `value`, if there is one.
Instruction* MapLeaves(Builder& b, const Shape& shape, Instruction* value,
                       absl::FunctionRef<Instruction*(const Shape&, Instruction*)> leaf) {
  if (!shape.is_tuple()) return leaf(shape, value);
  std::vector<Instruction*> members;
  for (const Shape& member : shape.elements()) {
    Instruction* part = value != nullptr ? b.GetTupleElement(value, std::ssize(members)) : nullptr;
    members.push_back(MapLeaves(b, member, part, leaf));
  }
  return b.Tuple(members);
}

}  // namespace

absl::StatusOr<Instruction*> Shards::Join(Builder& b, Instruction* shard,
                                          const Sharding& sharding) {
  if (sharding.is_replicated()) return shard;
  const int64_t rank = std::ssize(sharding.tiles);
  if (!shard->shape().is_array() || shard->shape().rank() != rank) {
    return InvalidArgument(shard->shape().ToString(), " cannot have a sharding of rank ", rank);
  }
  Instruction* whole = shard;
  if (sharding.addends > 1) {
    whole = b.Op(kAllReduce, {whole}, Along(sharding, rank), {b.Reducer(kAdd, whole->type())});
  }
  for (int64_t d = rank; d-- > 0;) {
    if (sharding.tiles[d] == 1) continue;
    DimVector dims = whole->dims();
    dims[d] = std::min(dims[d], INT64_MAX / sharding.tiles[d]) * sharding.tiles[d];
    const Shape shape = whole->shape().WithDims(dims);
    HLOJIT_RETURN_IF_ERROR(text::CheckLimits(shape));
    CollectiveAttrs attrs = Along(sharding, d);
    attrs.dims = {d};
    whole = b.OpWithShape(kAllGather, shape, {whole}, std::move(attrs));
  }
  joined_from_[whole] = {sharding, shard};
  return whole;
}

absl::StatusOr<Instruction*> Shards::Cut(Builder& b, Instruction* whole, const Sharding& sharding) {
  if (sharding.is_replicated()) return whole;
  if (const auto found = joined_from_.find(whole); found != joined_from_.end()) {
    const auto& [earlier, shard] = found->second;
    if (GridOf(earlier) == GridOf(sharding) && earlier.devices == sharding.devices) return shard;
  }
  HLOJIT_ASSIGN_OR_RETURN(const Shape shape, ShardShape(whole->shape(), sharding));
  std::vector<Instruction*> starts;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    starts.push_back(Position(b, sharding, d, shape.dim(d)));
  }
  Instruction* tile = shape.rank() > 0 ? b.DynamicSlice(whole, starts, shape.dims()) : whole;
  if (sharding.addends == 1) return tile;
  Instruction* is_first = b.Compare(Direction::kEq, Position(b, sharding, shape.rank(), 1), 0);
  return b.Select(is_first, tile, b.Splat(shape, 0));
}

Instruction* OnFirstPartition(Builder& b, InstructionSpan operands,
                              absl::FunctionRef<Instruction*(Builder&, InstructionSpan)> call) {
  Instruction* packed = b.Tuple(operands);
  Builder first = b.NewComputation("first_partition");
  Instruction* parameter = first.Parameter(packed->shape());
  std::vector<Instruction*> inside;
  for (size_t i = 0; i < operands.size(); ++i)
    inside.push_back(first.GetTupleElement(parameter, i));
  Computation* calls = first.Finish(call(first, inside));

  const Shape& shape = calls->root()->shape();
  Builder other = b.NewComputation("other_partitions");
  other.Parameter(packed->shape());
  Computation* waits =
      other.Finish(MapLeaves(other, shape, nullptr, [&](const Shape& leaf, Instruction*) {
        return leaf.is_token() ? other.Op(kAfterAll, {}) : other.Splat(leaf, 0);
      }));

  Instruction* is_first = b.Compare(Direction::kEq, b.Op(kPartitionId, {}), 0);
  const CollectiveAttrs to_all = {.channel_id = 1};
  return MapLeaves(b, shape, b.Conditional(is_first, calls, packed, waits, packed),
                   [&](const Shape& leaf, Instruction* x) {
                     return leaf.is_token() ? x : b.Op(kCollectiveBroadcast, {x}, to_all);
                   });
}

}  // namespace hlojit::stablehlo
