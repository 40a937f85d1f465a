#include "hlojit/hlo/eval/arrays.h"

namespace hlojit::eval {

WindowLocator::WindowLocator(const IndexedWindows& attrs, const Shape& operand,
                             const Literal& indices, const Shape& windows)
    : attrs_(attrs),
      indices_(indices),
      operand_dims_(OtherDims(operand.rank(), attrs.collapsed_dims, attrs.operand_batching)),
      batch_dims_(OtherDims(windows.rank(), attrs.window_dims)),
      indices_dims_(OtherDims(indices.shape().rank(), {attrs.index_vector_dim})),
      sizes_(operand.rank(), 1),
      at_(indices.shape().rank() + 1) {  // The index vector's dimension may be past the last.
  for (size_t i = 0; i < operand_dims_.size(); ++i) {
    sizes_[operand_dims_[i]] = windows.dim(attrs.window_dims[i]);
  }
}

void WindowLocator::Locate(DimSpan index, DimVector& start, DimVector& offset) {
  start.assign(sizes_.size(), 0);
  offset.assign(sizes_.size(), 0);
  for (size_t i = 0; i < batch_dims_.size(); ++i) at_[indices_dims_[i]] = index[batch_dims_[i]];
  for (int64_t i = 0; i < attrs_.index_map.size(); ++i) {
    at_[attrs_.index_vector_dim] = i;
    start[attrs_.index_map[i]] =
        IndexValue(Get(indices_, PositionOf(at_, indices_.shape().dims())));
  }
  for (size_t i = 0; i < attrs_.operand_batching.size(); ++i) {
    start[attrs_.operand_batching[i]] = at_[attrs_.indices_batching[i]];
  }
  for (size_t i = 0; i < operand_dims_.size(); ++i) {
    offset[operand_dims_[i]] = index[attrs_.window_dims[i]];
  }
}

}  // namespace hlojit::eval
