#pragma once

#include <cstddef>

#include "hlojit/hlo/shape.h"

namespace hlojit::pjrt {

// In bytes, of a dense array whose dimensions lie in the order `minor_to_major`; or row-major.
DimVector DenseStrides(const Shape& shape, DimSpan minor_to_major = {});

// Copies an array of `shape`. Strides are in bytes, and may be zero or negative; neither side has
// to be aligned.
void StridedCopy(const Shape& shape, const std::byte* from, DimSpan from_strides, std::byte* to,
                 DimSpan to_strides);

}  // namespace hlojit::pjrt
