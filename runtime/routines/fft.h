#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// A discrete Fourier transform along the middle axis of an array [outer, length, inner]. A row is
// one line along that axis. The complex side of a real transform holds length / 2 + 1 elements.
//
// Tables of complex numbers in the working type follow the parameters: exp(-2 pi i k / size) for
// each k below `size` and, if `size` exceeds `length`, Bluestein's chirp (`length` numbers) and
// then the spectrum of its filter (`size` numbers).
struct FftParams {
  enum class Kind : int32_t { kForward, kInverse, kFromReal, kToReal };
  Kind kind;
  int32_t component_bytes;  // 4 or 8.
  int32_t working_bytes;    // Of the floats that it computes in.
  int32_t lines;            // Transformed side by side: 1, or as many as fill kFftVectorBytes.
  int64_t length;
  int64_t inner;
  int64_t size;  // Of the transforms that are run. Each of its prime factors p costs p steps.

  int64_t workspace_bytes() const { return 2 * size * lines * 2 * working_bytes; }
};

inline constexpr int kFftVectorBytes = 16;  // What every processor has.

// A stage with the buffers input and output.
extern "C" void hlojit_fft(void* const* buffers, int64_t begin, int64_t end,
                           const StageEnvironment* environment);

}  // namespace hlojit
