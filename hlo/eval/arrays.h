// Indexing for the evaluator's ops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/element.h"
#include "hlojit/hlo/literal.h"

namespace hlojit::eval {

inline Element Get(const Literal& array, int64_t i) {
  return {array.shape().type(), array.Bits(i)};
}
inline void Set(Literal& array, int64_t i, Element value) {
  array.SetBits(i, value.To(array.shape().type()).bits);
}

inline Literal Converted(const Literal& array, ElementType type) {
  if (array.shape().type() == type) return array;
  Literal result(array.shape().WithType(type));
  const int64_t count = array.shape().element_count();
  for (int64_t i = 0; i < count; ++i) Set(result, i, Get(array, i));
  return result;
}

// Calls visit(index, position) for each index of an array, in row-major order.
void ForEachIndex(DimSpan dims, const auto& visit) {
  DimVector index(dims.size());
  const int64_t count = Product(dims);
  for (int64_t position = 0; position < count; ++position) {
    visit(DimSpan(index), position);
    for (size_t d = dims.size(); d-- > 0; index[d] = 0) {
      if (++index[d] < dims[d]) break;
    }
  }
}

// The row-major position of `index` in an array of size `dims`.
inline int64_t PositionOf(DimSpan index, DimSpan dims) {
  int64_t position = 0;
  for (size_t d = 0; d < dims.size(); ++d) position = position * dims[d] + index[d];
  return position;
}

// The positions of the elements whose index is zero outside the dimensions `along`, in row-major
// order of those. Adding positions for disjoint sets of dimensions combines their indices.
inline std::vector<int64_t> PositionsAlong(const Shape& shape, DimSpan along) {
  const DimVector strides = Pick(RowMajorStrides(shape.dims()), along);
  std::vector<int64_t> positions;
  ForEachIndex(Pick(shape.dims(), along), [&](DimSpan index, int64_t) {
    positions.push_back(
        std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}));
  });
  return positions;
}

// Where tap `tap` of the window at `place` lies in a dimension of `size` elements; nothing if it
// falls on padding or in a hole.
inline std::optional<int64_t> TapIndex(const WindowDim& w, int64_t place, int64_t tap,
                                       int64_t size) {
  const int64_t spread = place * w.stride + tap * w.window_dilation - w.pad_low;
  if (spread < 0 || spread % w.base_dilation != 0 || spread / w.base_dilation >= size) return {};
  return spread / w.base_dilation;
}

// An index that a module computed, saturated far outside any array.
inline int64_t IndexValue(Element index) {
  constexpr int64_t kFarOutside = int64_t{1} << 62;
  return IsSigned(index.type) ? std::clamp(index.Signed(), -kFarOutside, kFarOutside)
                              : static_cast<int64_t>(std::min<uint64_t>(index.bits, kFarOutside));
}

// Follows the IndexedWindows of a gather or a scatter.
class WindowLocator {
 public:
  // `windows` is the shape of gather's result or of scatter's updates.
  WindowLocator(const IndexedWindows& attrs, const Shape& operand, const Literal& indices,
                const Shape& windows);

  // The size of a window in each dimension of the operand.
  const DimVector& sizes() const { return sizes_; }
  // For an index into the windows: where its window starts in the operand, unclamped, and its
  // offset from there.
  void Locate(DimSpan index, DimVector& start, DimVector& offset);

 private:
  const IndexedWindows& attrs_;
  const Literal& indices_;
  DimVector operand_dims_;  // Those that attrs_.window_dims stand for.
  DimVector batch_dims_;    // Of the windows: those that pick an index vector...
  DimVector indices_dims_;  // ...and the same ones in the indices.
  DimVector sizes_;
  DimVector at_;  // An index into the indices.
};

}  // namespace hlojit::eval
