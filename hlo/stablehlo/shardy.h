// The attributes of Shardy, the dialect in which JAX says how arrays lie on a mesh of devices. Both
// readers bring them into these forms:
//
//   axis      {name, size, pre_size}    A mesh's axes have a size. A reference to one has both
//                                       numbers if it means only a factor of it, and else neither.
//   mesh      {axes: [axis], device_ids: [number]}
//   sharding  {mesh: a mesh or its name, dims: [[axis]], unreduced: [axis]}
//
// The shardings of several values are a list, and so are the names of manual axes.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "hlojit/hlo/sharding.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

Sharding Replicated(int64_t rank, int64_t partitions);

// Given `manual_axes`, the mesh's other axes count as replicating.
absl::StatusOr<Sharding> ReadSharding(const Program& program, const Attribute* sharding,
                                      int64_t partitions, const List* manual_axes = nullptr);
// The same for item `i` of a list.
absl::StatusOr<Sharding> ReadSharding(const Program& program, const Attribute* shardings, size_t i,
                                      int64_t partitions, const List* manual_axes = nullptr);

// Fails unless the tiles divide the array evenly. An unknown size stays unknown.
absl::StatusOr<Shape> ShardShape(const Shape& whole, const Sharding& sharding);

}  // namespace hlojit::stablehlo
