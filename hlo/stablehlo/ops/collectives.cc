// The ops between devices.
#include <algorithm>

#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/rules/rules.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"
#include "hlojit/hlo/stablehlo/shardy.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

// The rows of a table, without the -1s that fill up the short ones.
std::vector<DimVector> Rows(OpContext& c, absl::string_view key) {
  const Shape& table = c.Get<Tensor>(key, "a table of devices").shape;
  const DimVector entries = c.Ints(key);
  if (!entries.empty() && table.rank() != 2) c.Fail(key, " has to have two dimensions");
  std::vector<DimVector> rows;
  for (size_t i = 0; i < entries.size() && c.ok(); ++i) {
    if (i % table.dim(1) == 0) rows.emplace_back();
    if (entries[i] != -1) rows.back().push_back(entries[i]);
  }
  return rows;
}

CollectiveAttrs GroupAttrs(OpContext& c, DimVector dims = {}) {
  return {.replica_groups = Rows(c, "replica_groups"),
          .dims = std::move(dims),
          .channel_id = std::max<int64_t>(c.Int("channel_id", 0), 0),
          .use_global_device_ids = c.Flag("use_global_device_ids")};
}

// In a group of replicas with all their partitions, HLO keeps each replica's devices together and
// StableHLO each partition's. Where that order shows, the devices are listed one by one.
CollectiveAttrs OrderedGroupAttrs(OpContext& c, int64_t dim) {
  CollectiveAttrs attrs = GroupAttrs(c, {dim});
  const Module::Config& config = c.b.module().config();
  const int64_t partitions = config.num_partitions;
  if (attrs.channel_id == 0 || attrs.use_global_device_ids || partitions == 1 ||
      config.device_count() > kMaxDevices) {
    return attrs;
  }
  if (attrs.replica_groups.empty()) attrs.replica_groups = {Sequence(config.replica_count)};
  int64_t listed = 0;
  for (DimVector& group : attrs.replica_groups) {
    const DimVector replicas = std::exchange(group, {});
    const auto exists = [&](int64_t replica) {
      return replica >= 0 && replica < config.replica_count;
    };
    listed += std::ssize(replicas);
    if (listed > config.replica_count || !std::ranges::all_of(replicas, exists)) {
      c.Fail("replica_groups has to list each of the ", config.replica_count, " replicas once");
    }
    for (int64_t partition = 0; partition < partitions && c.ok(); ++partition) {
      for (const int64_t replica : replicas) group.push_back(replica * partitions + partition);
    }
  }
  attrs.use_global_device_ids = true;
  return attrs;
}

// `x` with its size along attrs.dims[0] multiplied or divided by that of a group.
Shape Resized(OpContext& c, int result, const Instruction& x, const CollectiveAttrs& attrs,
              bool grows) {
  const Shape& declared = c.DeclaredType(result);
  const int64_t d = attrs.dims[0];
  DimVector dims = x.dims();
  if (d < 0 || d >= std::min(declared.rank(), x.shape().rank())) return x.shape();
  if (declared.dim(d) != kUnknownSize) {
    dims[d] = declared.dim(d);
  } else {
    const int64_t size = attrs.replica_groups.empty()
                             ? c.b.module().config().replica_count
                             : std::max<int64_t>(std::ssize(attrs.replica_groups[0]), 1);
    dims[d] = grows ? std::min(dims[d], INT64_MAX / size) * size : dims[d] / size;
  }
  return c.WithDims(x.shape(), dims);
}

// HLO's all-to-all splits and joins along one dimension, so the parts are then moved to `join`.
Instruction* Exchanged(OpContext& c, Instruction* x, int64_t split, int64_t join, int64_t count) {
  const int64_t rank = x->shape().rank();
  if (std::min(split, join) < 0 || std::max(split, join) >= rank || count < 1 ||
      x->dims()[split] % count != 0 || x->dims()[join] > rules::kMaxExtent / count) {
    return c.Fail("all_to_all cannot split dimension ", split, " of ", x->shape().ToString(),
                  " into ", count, " parts and join them along dimension ", join);
  }
  Instruction* exchanged = c.b.Op(kAllToAll, {x}, GroupAttrs(c, {split}));
  if (split == join) return exchanged;
  DimVector part = x->dims();
  part[split] /= count;
  DimVector parts = part;
  parts.insert(parts.begin() + split, count);
  DimVector order = OtherDims(rank + 1, {split});
  order.insert(order.begin() + join, split);
  part[join] *= count;
  return c.b.Reshape(c.b.Transpose(c.b.Reshape(exchanged, parts), order), part);
}

}  // namespace

Instruction* AllGather(OpContext& c) {
  const CollectiveAttrs attrs = OrderedGroupAttrs(c, c.Int("all_gather_dim"));
  std::vector<Shape> shapes;
  for (int i = 0; i < c.operand_count(); ++i) {
    shapes.push_back(Resized(c, i, *c.operand(i), attrs, /*grows=*/true));
  }
  return c.b.OpWithShape(kAllGather, rules::ArrayOrTuple(std::move(shapes)), c.operands(), attrs);
}

Instruction* AllReduce(OpContext& c) {
  Computation* reducer = c.ClosedRegion();
  if (!c.ok()) return nullptr;
  return c.b.Op(kAllReduce, InTypesOf(c, *reducer, c.operands()), GroupAttrs(c), {reducer});
}

Instruction* ReduceScatter(OpContext& c) {
  Computation* reducer = c.ClosedRegion();
  if (!c.ok()) return nullptr;
  const CollectiveAttrs attrs = OrderedGroupAttrs(c, c.Int("scatter_dimension"));
  Instruction* x = InTypesOf(c, *reducer, c.operands())[0];
  return c.b.OpWithShape(kReduceScatter, Resized(c, 0, *x, attrs, /*grows=*/false), {x}, attrs,
                         {reducer});
}

Instruction* AllToAll(OpContext& c) {
  std::vector<Instruction*> results;
  for (Instruction* x : c.operands()) {
    results.push_back(
        Exchanged(c, x, c.Int("split_dimension"), c.Int("concat_dimension"), c.Int("split_count")));
  }
  return c.ok() ? Packed(c.b, results) : nullptr;
}

Instruction* CollectiveBroadcast(OpContext& c) {
  return c.b.Op(kCollectiveBroadcast, c.operands(), GroupAttrs(c));
}

Instruction* CollectivePermute(OpContext& c) {
  const CollectiveAttrs attrs = {.source_target_pairs = Rows(c, "source_target_pairs"),
                                 .channel_id = std::max<int64_t>(c.Int("channel_id", 0), 0)};
  return c.b.Op(kCollectivePermute, c.operands(), attrs);
}

// JAX's shard_map. Every partition has the whole operands: it cuts out its shards, runs the body on
// them, and gathers the results.
Instruction* ManualComputation(OpContext& c) {
  if (c.op.regions.size() != 1) return c.Fail("manual_computation needs one region");
  const List& axes = c.Get<List>("manual_axes", "a list of names");
  const auto convert_each = [&](std::vector<Instruction*>& values, absl::string_view key,
                                auto step) {
    for (size_t i = 0; i < values.size() && c.ok(); ++i) {
      const absl::StatusOr<Sharding> sharding = ReadSharding(
          c.converter.program(), c.Find(key), i, c.b.module().config().num_partitions, &axes);
      const absl::StatusOr<Instruction*> converted =
          sharding.ok() ? (c.converter.shards().*step)(c.b, values[i], *sharding)
                        : sharding.status();
      c.converter.Check(c.op, converted.status());
      values[i] = converted.value_or(nullptr);
    }
  };
  std::vector<Instruction*> values(c.operands().begin(), c.operands().end());
  convert_each(values, "in_shardings", &Shards::Cut);
  if (!c.ok()) return nullptr;
  values = c.converter.ConvertManualRegion(c.op, c.scope, values);
  convert_each(values, "out_shardings", &Shards::Join);
  return c.ok() ? Packed(c.b, values) : nullptr;
}

}  // namespace hlojit::stablehlo
