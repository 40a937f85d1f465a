#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "hlojit/hlo/element_type.h"

namespace hlojit {

using DimVector = absl::InlinedVector<int64_t, 4>;
using DimSpan = absl::Span<const int64_t>;

inline constexpr int kMaxRank = 64;
// StableHLO's `?`: a size that the inputs decide. No shape in a Module has one.
inline constexpr int64_t kUnknownSize = INT64_MIN;

int64_t Product(DimSpan dims);
// The distance, in elements, between neighbours along each dimension of a row-major array.
DimVector RowMajorStrides(DimSpan dims);
// {0, 1, ..., count - 1}.
DimVector Sequence(int64_t count);
// {values[positions[0]], values[positions[1]], ...}.
DimVector Pick(DimSpan values, DimSpan positions);
// The numbers below `rank` that are in neither list, ascending.
DimVector OtherDims(int64_t rank, DimSpan taken, DimSpan also_taken = {});

// An array's type and dimensions, a token, or a tuple of shapes.
class Shape {
 public:
  Shape() = default;  // The empty tuple.
  explicit Shape(ElementType type, DimSpan dims = {})
      : type_(type), dims_(dims.begin(), dims.end()) {}
  static Shape Tuple(std::vector<Shape> elements);

  ElementType type() const { return type_; }
  bool is_tuple() const { return type_ == ElementType::kTuple; }
  bool is_token() const { return type_ == ElementType::kToken; }
  bool is_array() const { return !is_tuple() && !is_token(); }
  bool is_scalar() const { return is_array() && dims_.empty(); }

  const DimVector& dims() const { return dims_; }
  int64_t dim(int64_t d) const { return dims_[d]; }
  int64_t rank() const { return static_cast<int64_t>(dims_.size()); }
  int64_t element_count() const { return Product(dims_); }
  // Of a tuple, the sum over its elements.
  int64_t byte_size() const;

  const std::vector<Shape>& elements() const { return elements_; }
  // The arrays and tokens in this shape, depth first. An array is its own only leaf.
  std::vector<Shape> Leaves() const;
  // How many of a tuple's leaves belong to the elements before this one.
  int LeavesBefore(int64_t element) const;

  Shape WithType(ElementType type) const;
  Shape WithDims(DimSpan dims) const { return Shape(type_, dims); }

  // A dynamic dimension (`<=6`) has room for dim(d) elements and a size known at run time.
  bool is_dynamic(int64_t d) const { return (dynamic_dims_ >> d & 1) != 0; }
  bool has_dynamic_dims() const;
  void set_dynamic(int64_t d, bool dynamic);

  // The declared minor-to-major order; empty means row-major. Only `bitcast` depends on it:
  // buffers are row-major whatever it says.
  const DimVector& layout() const { return layout_; }
  void set_layout(DimVector minor_to_major) { layout_ = std::move(minor_to_major); }
  // Whether the declared layout has more to it that moves elements, such as tiles. A `bitcast` of
  // such an array is refused.
  bool is_tiled() const { return is_tiled_; }
  void set_tiled(bool is_tiled) { is_tiled_ = is_tiled; }

  // As in HLO text, without layouts: `(f32[2,3], pred[])`.
  std::string ToString() const;

  // Compares types and dimensions. Layouts and dynamic flags do not count.
  bool operator==(const Shape& other) const {
    return type_ == other.type_ && dims_ == other.dims_ && elements_ == other.elements_;
  }
  template <typename H>
  friend H AbslHashValue(H state, const Shape& shape) {
    return H::combine(std::move(state), shape.type_, shape.dims_, shape.elements_);
  }

 private:
  ElementType type_ = ElementType::kTuple;
  bool is_tiled_ = false;
  uint64_t dynamic_dims_ = 0;
  DimVector dims_;
  DimVector layout_;
  std::vector<Shape> elements_;
};

}  // namespace hlojit
