// The loops over an accumulation's taps, which fix the order of a sum.
//
// Each addition may lose 2^-24 of the total so far, so a chain of n of them may lose n times that,
// and stops growing altogether at 2^24. A long sum is therefore taken in blocks, whose totals are
// summed in blocks in turn. For 10,000 taps:
//
//   for each 2048 taps:        total += large      (5 trips)
//     for each 256 of those:   large += medium     (8)
//       for each 32 of those:  medium += small     (8)
//         for each of those:   small += tap        (32)
//
// A tap passes through about 31 + 7 log8(n / 32) additions, where docs/numerics.md allows 167. That
// leaves room for the second reduction that `split-reductions` may put after the first.
#pragma once

#include <cstdint>
#include <vector>

#include "hlojit/hlo/shape.h"

namespace hlojit {

// Runs along one dimension of the taps, from where the loop around it stands if that is along the
// same dimension, and otherwise from 0.
struct ReductionLoop {
  size_t dim = 0;
  int64_t stride = 1;
  int64_t span = 1;           // It ends so many taps after its start, or with the dimension.
  bool joins_blocks = false;  // Each trip makes a total of its own, and joins it to the loop's.
};

// Outermost first. Each trip of the innermost takes `lanes` taps.
std::vector<ReductionLoop> PlanReductionLoops(DimSpan taps, int64_t lanes, bool is_float_sum);

}  // namespace hlojit
