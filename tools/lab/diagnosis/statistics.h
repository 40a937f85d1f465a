#pragma once

#include <cstdint>
#include <limits>

#include "hlojit/runtime/executable.h"
#include "hlojit/tools/lab/number_format.h"

namespace hlojit {

// How far some values are from the shadow's, where that is finite.
struct Deviation {
  double distance = 0;  // Summed over the finite values.
  bool has_non_finite = false;
};

struct Statistics {
  Statistics& operator+=(const Statistics& other);

  int64_t elements = 0;
  Deviation total;
  Deviation local;
  // Of the shadow's finite magnitudes: the sum, the least other than zero, and the greatest.
  double magnitude = 0;
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
  int64_t overflows = 0;
  int64_t underflows = 0;
  int64_t nans = 0;
  int64_t non_finite = 0;
  int64_t unmeasured = 0;  // Where the shadow is NaN, or an infinity that the value is not.
};

// `values` and `locals` are both f32 or both f64. The thread count changes no bit.
Statistics Measure(const ArrayView& values, const ArrayView& shadows, const ArrayView& locals,
                   const NumberFormat& format, const RunOptions& options);

// Calls `function` with the elements of an f32 or f64 array.
template <typename Function>
void WithFloatElements(const ArrayView& array, Function function) {
  if (array.shape.type() == ElementType::kF32) return function(*array.As<float>());
  function(*array.As<double>());
}

}  // namespace hlojit
