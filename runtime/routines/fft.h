// Discrete Fourier transforms, with one line of an array in each lane of a vector.
//
// A call reads a group of lines into its workspace, takes them through a short list of steps, and
// writes them out. The planner makes every other algorithm from such lists: real transforms,
// Bluestein's for large primes, and long transforms as two rounds of short ones.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// The largest prime factor of a size that can be transformed. A factor p costs p steps for each
// element, and p elements of stack.
inline constexpr int64_t kMaxFftRadix = 283;
// The rows of the finer of kTwiddle's two tables.
inline constexpr int64_t kFineTwiddles = 16;

// Where the lines are in an array [outer, length, inner]. Each signal along the middle axis holds
// `parts` lines, and element i of its line p is at p * part_step + i * step. What would lie past
// `length` is read as zero, and is not written.
struct FftLayout {
  int64_t length;
  int64_t part_step = 0;
  int64_t step = 1;
  int64_t floats = 2;  // In an element: 1 if the array is real.
};

struct FftStep {
  enum class Kind : int64_t {
    kEnd,
    // The forward transform of `count` elements. The table has the count-th roots of unity.
    kTransform,
    // The same, of elements that are real, and for just the first count / 2 + 1 results.
    kTransformReals,
    // The first `count` elements, or their conjugates, times a table [count, parts].
    kMultiply,
    kMultiplyConjugate,
    // The same for a table whose row i + j is row i times row j. It has only the first
    // kFineTwiddles rows, followed by each kFineTwiddles-th.
    kTwiddle,
    // Halves the first and the middle element of the spectrum of `count` reals, which the source
    // has half of. These have no mirror image, and no imaginary part.
    kHalveUnpaired,
    // From the transform of `count` pairs of reals, each taken as a complex number, to twice the
    // count + 1 elements of the reals' own; and back, on conjugates. The table has -i times the
    // (2 count)-th roots of unity.
    kUnpackReals,
    kPackReals,
  };
  Kind kind = Kind::kEnd;
  int64_t count = 0;
  int64_t table_at = 0;  // In bytes, from the start of the parameters.
};

struct FftParams {
  int32_t component_bytes;  // 4 or 8.
  int32_t vector_bytes;     // Chooses the instructions too.
  int64_t parts;
  int64_t inner;
  int64_t lines_per_row;  // Lines are numbered as [outer, parts, inner].
  int64_t capacity;       // The most elements that a line has at any step.
  FftLayout source;
  FftLayout destination;
  int64_t source_count;  // Of the elements in a line.
  int64_t destination_count;
  int32_t conjugates_source;
  int32_t conjugates_destination;
  int64_t multiplier;  // The results are scaled by multiplier / divisor.
  int64_t divisor;
  FftStep steps[8];  // Up to a kEnd.

  int64_t workspace_bytes() const { return 2 * capacity * 2 * vector_bytes; }
};

// A stage with the buffers source and destination.
extern "C" void hlojit_fft(void* const* buffers, int64_t begin, int64_t end,
                           const StageEnvironment* environment);

}  // namespace hlojit
