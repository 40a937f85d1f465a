#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// A discrete Fourier transform along the middle axis of an array [outer, length, inner]. A row is
// one line along that axis. The complex side of a real transform holds length / 2 + 1 elements.
struct FftParams {
  enum class Kind : int32_t { kForward, kInverse, kFromReal, kToReal };
  Kind kind;
  int32_t component_bytes;  // 4 or 8.
  int64_t length;
  int64_t inner;
};

// Eigen counts in `int`, and Bluestein's algorithm pads to less than four times the length.
inline constexpr int64_t kMaxFftLength = int64_t{1} << 29;

// A stage with the buffers input and output.
extern "C" void hlojit_fft(void* const* buffers, int64_t begin, int64_t end,
                           const StageEnvironment* environment);

}  // namespace hlojit
