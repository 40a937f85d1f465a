// Shape rules of gather and scatter.

#include <algorithm>

#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

// What an op calls the fields of IndexedWindows in text.
struct Keys {
  const char* window_dims;
  const char* collapsed_dims;
  const char* index_map;
  const char* operand_batching;
  const char* indices_batching;
};
constexpr Keys kGatherKeys = {"offset_dims", "collapsed_slice_dims", "start_index_map",
                              "operand_batching_dims", "start_indices_batching_dims"};
constexpr Keys kScatterKeys = {"update_window_dims", "inserted_window_dims",
                               "scatter_dims_to_operand_dims", "input_batching_dims",
                               "scatter_indices_batching_dims"};

absl::Status CheckDisjoint(absl::string_view key_a, DimSpan a, absl::string_view key_b, DimSpan b) {
  if (std::ranges::find_first_of(a, b) == a.end()) return absl::OkStatus();
  return InvalidArgument(key_a, "=", List(a), " and ", key_b, "=", List(b), " share a dimension");
}

absl::Status CheckIndices(const Instruction& op, int i, const IndexedWindows& w, const Keys& keys) {
  const Shape& indices = op.operand(i)->shape();
  if (!IsInteger(indices.type())) {
    return InvalidArgument("the indices of ", Name(op.opcode()), " must be integers, but ",
                           Describe(op, i));
  }
  if (w.index_vector_dim < 0 || w.index_vector_dim > indices.rank()) {
    return InvalidArgument("index_vector_dim=", w.index_vector_dim, " must be from 0 to ",
                           indices.rank(), ", since ", Describe(op, i));
  }
  const int64_t length = w.index_vector_dim < indices.rank() ? indices.dim(w.index_vector_dim) : 1;
  if (w.index_map.size() != length) {
    return InvalidArgument(keys.index_map, "=", List(w.index_map), " needs one entry for each of ",
                           "the ", length, " components of an index: ", Describe(op, i));
  }
  HLOJIT_RETURN_IF_ERROR(CheckDims(keys.indices_batching, w.indices_batching, indices.rank()));
  return CheckDisjoint(keys.indices_batching, w.indices_batching, "index_vector_dim",
                       {w.index_vector_dim});
}

// Checks `w` against operand 0 and the indices, operand i. Returns the sizes of the indices'
// dimensions other than the index vector's: there is a window for each position in those.
absl::StatusOr<DimVector> CheckWindows(const Instruction& op, int i, const IndexedWindows& w,
                                       const Keys& keys) {
  const Shape& operand = op.operand(0)->shape();
  const Shape& indices = op.operand(i)->shape();
  HLOJIT_RETURN_IF_ERROR(CheckIndices(op, i, w, keys));
  HLOJIT_RETURN_IF_ERROR(CheckDims(keys.index_map, w.index_map, operand.rank()));
  HLOJIT_RETURN_IF_ERROR(CheckDims(keys.collapsed_dims, w.collapsed_dims, operand.rank()));
  HLOJIT_RETURN_IF_ERROR(CheckDims(keys.operand_batching, w.operand_batching, operand.rank()));
  HLOJIT_RETURN_IF_ERROR(
      CheckDisjoint(keys.operand_batching, w.operand_batching, keys.index_map, w.index_map));
  HLOJIT_RETURN_IF_ERROR(CheckDisjoint(keys.operand_batching, w.operand_batching,
                                       keys.collapsed_dims, w.collapsed_dims));
  if (Pick(operand.dims(), w.operand_batching) != Pick(indices.dims(), w.indices_batching)) {
    return InvalidArgument(keys.operand_batching, "=", List(w.operand_batching), " and ",
                           keys.indices_batching, "=", List(w.indices_batching),
                           " must have the same sizes: ", Describe(op, 0), ", ", Describe(op, i));
  }
  if (w.window_dims.size() + w.collapsed_dims.size() + w.operand_batching.size() !=
      operand.rank()) {
    return InvalidArgument(keys.window_dims, ", ", keys.collapsed_dims, " and ",
                           keys.operand_batching,
                           " together need one entry for each dimension: ", Describe(op, 0));
  }
  DimVector batch = Pick(indices.dims(), OtherDims(indices.rank(), {w.index_vector_dim}));
  const auto rank = static_cast<int64_t>(batch.size() + w.window_dims.size());
  HLOJIT_RETURN_IF_ERROR(CheckDims(keys.window_dims, w.window_dims, rank));
  if (!std::ranges::is_sorted(w.window_dims)) {
    return InvalidArgument(keys.window_dims, "=", List(w.window_dims), " must ascend");
  }
  return batch;
}

// The dimensions of an array of windows, each of size `window`, at the positions in `batch`.
DimVector Interleave(DimVector batch, DimSpan window, const IndexedWindows& w) {
  for (size_t i = 0; i < window.size(); ++i) {
    batch.insert(batch.begin() + w.window_dims[i], window[i]);
  }
  return batch;
}

absl::Status CheckUpdates(const Instruction& op, int count, const DimVector& batch) {
  const IndexedWindows& w = op.attrs<ScatterAttrs>().windows;
  const Shape& operand = op.operand(0)->shape();
  const DimVector bounds =
      Pick(operand.dims(), OtherDims(operand.rank(), w.collapsed_dims, w.operand_batching));
  const DimVector largest = Interleave(batch, bounds, w);
  const Shape& updates = op.operand(count + 1)->shape();
  if (!std::ranges::equal(updates.dims(), largest, std::less_equal()) ||
      Pick(updates.dims(), OtherDims(updates.rank(), w.window_dims)) != batch) {
    return InvalidArgument("the updates of scatter must have the dimensions ", List(largest),
                           ", or less in update_window_dims, but ", Describe(op, count + 1));
  }
  for (int i = 0; i < count; ++i) {
    const Shape expected(op.operand(i)->type(), updates.dims());
    if (!Compatible(op.operand(count + 1 + i)->shape(), expected)) {
      return InvalidArgument("the updates of ", OperandName(op, i), " must be ",
                             expected.ToString(), ", but ", Describe(op, count + 1 + i));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Inferred InferGather(const Instruction& op) {
  const auto& [w, sizes] = op.attrs<GatherAttrs>();
  const Shape& operand = op.operand(0)->shape();
  HLOJIT_ASSIGN_OR_RETURN(const DimVector batch, CheckWindows(op, 1, w, kGatherKeys));
  HLOJIT_RETURN_IF_ERROR(CheckOnePerDim(op, "slice_sizes", sizes.size()));
  const DimVector kept = OtherDims(operand.rank(), w.collapsed_dims, w.operand_batching);
  Shape result = operand.WithDims(Interleave(batch, Pick(sizes, kept), w));
  const bool reads_nothing = operand.element_count() == 0 || result.element_count() == 0;
  for (int64_t d = 0; d < operand.rank(); ++d) {
    if (sizes[d] < 0 || sizes[d] > operand.dim(d)) {
      return InvalidArgument("slice_sizes=", List(sizes), " must fit inside the operand, but ",
                             Describe(op, 0));
    }
    if (std::ranges::count(kept, d) == 0 && (sizes[d] > 1 || (sizes[d] == 0 && !reads_nothing))) {
      return InvalidArgument("slice_sizes=", List(sizes), " must be 1 in dimension ", d,
                             ", which is collapsed or batched");
    }
  }
  return result;
}

Inferred InferScatter(const Instruction& op) {
  const int count = op.operand_count() / 2;
  if (count == 0 || op.operand_count() % 2 == 0) {
    return InvalidArgument("scatter takes n arrays, the indices and n updates, but has ",
                           op.operand_count(), " operands");
  }
  HLOJIT_RETURN_IF_ERROR(CheckSameDims(op, count));
  HLOJIT_ASSIGN_OR_RETURN(const DimVector batch,
                          CheckWindows(op, count, op.attrs<ScatterAttrs>().windows, kScatterKeys));
  HLOJIT_RETURN_IF_ERROR(CheckUpdates(op, count, batch));
  HLOJIT_ASSIGN_OR_RETURN(const TypeVector types, CheckReducer(op, *op.callee(), count));
  return ArraysOf(types, op.operand(0)->dims());
}

}  // namespace hlojit::rules
