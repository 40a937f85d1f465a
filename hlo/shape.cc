#include "hlojit/hlo/shape.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace hlojit {

int64_t Product(DimSpan dims) {
  // Unsigned, since the dimensions before a zero may overflow.
  uint64_t product = 1;
  for (int64_t size : dims) product *= size;
  return static_cast<int64_t>(product);
}

DimVector RowMajorStrides(DimSpan dims) {
  DimVector strides(dims.size());
  uint64_t stride = 1;
  for (size_t d = dims.size(); d-- > 0; stride *= dims[d]) {
    strides[d] = static_cast<int64_t>(stride);
  }
  return strides;
}

DimVector Sequence(int64_t count) {
  DimVector sequence(count);
  std::iota(sequence.begin(), sequence.end(), 0);
  return sequence;
}

DimVector Pick(DimSpan values, DimSpan positions) {
  DimVector picked;
  for (int64_t position : positions) picked.push_back(values[position]);
  return picked;
}

DimVector OtherDims(int64_t rank, DimSpan taken, DimSpan also_taken) {
  DimVector others;
  for (int64_t d = 0; d < rank; ++d) {
    if (std::ranges::count(taken, d) + std::ranges::count(also_taken, d) == 0) others.push_back(d);
  }
  return others;
}

Shape Shape::Tuple(std::vector<Shape> elements) {
  Shape shape;
  shape.elements_ = std::move(elements);
  return shape;
}

int64_t Shape::byte_size() const {
  int64_t size = element_count() * ByteWidth(type_);
  for (const Shape& element : elements_) size += element.byte_size();
  return size;
}

int Shape::LeavesBefore(int64_t element) const {
  int count = 0;
  for (const Shape& earlier : absl::MakeSpan(elements_).first(element)) {
    count += earlier.is_tuple() ? earlier.LeavesBefore(std::ssize(earlier.elements_)) : 1;
  }
  return count;
}

std::vector<Shape> Shape::Leaves() const {
  if (!is_tuple()) return {*this};
  std::vector<Shape> leaves;
  leaves.reserve(elements_.size());
  for (const Shape& element : elements_) {
    for (Shape& leaf : element.Leaves()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

Shape Shape::WithType(ElementType type) const {
  Shape shape = *this;
  shape.type_ = type;
  return shape;
}

bool Shape::has_dynamic_dims() const {
  return dynamic_dims_ != 0 || std::ranges::any_of(elements_, &Shape::has_dynamic_dims);
}

void Shape::set_dynamic(int64_t d, bool dynamic) {
  dynamic_dims_ = (dynamic_dims_ & ~(uint64_t{1} << d)) | uint64_t{dynamic} << d;
}

std::string Shape::ToString() const {
  std::string text = is_tuple() ? "(" : absl::StrCat(Name(type_), "[");
  for (size_t i = 0; i < elements_.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "", elements_[i].ToString());
  }
  for (int64_t d = 0; d < rank(); ++d) {
    absl::StrAppend(&text, d > 0 ? "," : "", is_dynamic(d) ? "<=" : "",
                    dims_[d] == kUnknownSize ? "?" : absl::StrCat(dims_[d]));
  }
  return text + (is_tuple() ? ")" : "]");
}

}  // namespace hlojit
