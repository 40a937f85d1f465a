#pragma once

#include <limits>

#include "hlojit/runtime/executable.h"
#include "hlojit/tools/lab/number_format.h"

namespace hlojit {

// Values against their shadows. Where a sample stands for more, counts and sums are scaled up.
struct Statistics {
  void Add(const Statistics& part, double weight);

  // The sum of |value - shadow| over the sum of |shadow|, of the values that are finite.
  double Error() const;
  // At most 1, where a value that is not finite counts as wholly wrong. It is the larger of two
  // means: one as above, and one of each element's own relative error, in which small elements
  // count as much as large ones. So neither a mask's -1e9 nor a single large error hides the rest.
  double RobustError() const;
  // The same, if each value were the best that the format's range allows.
  double RangeError() const;

  double elements = 0;
  // Sums over the elements whose shadow is finite.
  double magnitude = 0;
  double distance = 0;
  double chosen_distance = 0;  // Of a select: where it takes its first choice.
  double out_of_range = 0;     // How far even the best values of the format would be.
  double spoiled = 0;          // The magnitudes of those whose value is NaN or +infinity.
  // Of each element's relative error. Square roots keep a few elements near zero from dominating.
  double root_errors = 0;
  double root_range_errors = 0;
  double smallest = std::numeric_limits<double>::infinity();  // Other than zero.
  double largest = 0;
  // Counts.
  double overflows = 0;
  double underflows = 0;
  double nans = 0;
  double non_finite = 0;
  double needlessly_non_finite = 0;  // Where the shadow is finite.
  double unmeasured = 0;  // Where the shadow is NaN, or an infinity that the value is not.
};

// Arrays of equally many numbers. A complex number counts as two.
struct Observation {
  const ArrayView& values;  // Of f32 or f64.
  const double* shadows = nullptr;
  const double* lows = nullptr;     // Null unless the shadows are pairs.
  const bool* is_chosen = nullptr;  // Null unless it is a select's.
};

// The thread count changes no bit.
Statistics Measure(const Observation& observation, const NumberFormat& format,
                   const RunOptions& options);

}  // namespace hlojit
