// The ops between devices.
#include <algorithm>

#include "hlojit/hlo/rules/rules.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"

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

// The result's size along `dim` depends on the number of devices, so the declared one counts.
Shape Resized(OpContext& c, int i, const Instruction& x, int64_t dim) {
  const Shape& declared = c.DeclaredType(i);
  DimVector dims = x.dims();
  if (dim < 0 || dim >= std::min<int64_t>(declared.rank(), x.shape().rank())) return x.shape();
  dims[dim] = declared.dim(dim);
  if (const std::vector<DimVector> groups = Rows(c, "replica_groups");
      dims[dim] == kUnknownSize && !groups.empty() && !groups[0].empty()) {
    const int64_t size = std::ssize(groups[0]);
    dims[dim] = c.Find("all_gather_dim") != nullptr
                    ? std::min(x.dims()[dim], INT64_MAX / size) * size
                    : x.dims()[dim] / size;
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
  const int64_t dim = c.Int("all_gather_dim");
  std::vector<Shape> shapes;
  for (int i = 0; i < c.operand_count(); ++i) shapes.push_back(Resized(c, i, *c.operand(i), dim));
  return c.b.OpWithShape(kAllGather, rules::ArrayOrTuple(std::move(shapes)), c.operands(),
                         GroupAttrs(c, {dim}));
}

Instruction* AllReduce(OpContext& c) {
  Computation* reducer = c.ClosedRegion();
  if (!c.ok()) return nullptr;
  return c.b.Op(kAllReduce, InTypesOf(c, *reducer, c.operands()), GroupAttrs(c), {reducer});
}

Instruction* ReduceScatter(OpContext& c) {
  Computation* reducer = c.ClosedRegion();
  if (!c.ok()) return nullptr;
  const int64_t dim = c.Int("scatter_dimension");
  Instruction* x = InTypesOf(c, *reducer, c.operands())[0];
  return c.b.OpWithShape(kReduceScatter, Resized(c, 0, *x, dim), {x}, GroupAttrs(c, {dim}),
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

}  // namespace hlojit::stablehlo
