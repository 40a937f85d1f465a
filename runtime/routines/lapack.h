// Factorizations on the system's LAPACK, which is loaded when it is first needed.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

enum class LapackDriver : int32_t {
  kPotrf,
  kGetrf,
  kTrsm,
  kGeqrf,
  kOrgqr,  // ungqr on complex numbers.
  kGesdd,
  kSyevd,  // heevd on complex numbers.
  kGeev,
  kGtsv,
};

// One batch item of a buffer, and where in the workspace its column-major copy lies. A result
// that LAPACK writes over an operand has that operand's offset.
struct LapackArray {
  int64_t rows;
  int64_t columns;
  int64_t element_bytes;
  int64_t offset;
};

struct LapackParams {
  static constexpr int kMaxBuffers = 9;
  static constexpr int kMaxOptions = 4;

  LapackDriver driver;
  int32_t type;               // LAPACK's letter: s, d, c or z.
  char options[kMaxOptions];  // In the order of the driver's arguments.
  int32_t m, n, k;
  int32_t operand_count, buffer_count;
  LapackArray buffers[kMaxBuffers];  // The operands, then the results.
  LapackArray work, real_work, int_work;
};

// Loads the library. Returns null, or what went wrong.
const char* LoadLapack();

// A stage whose rows are the batch items. A matrix with an infinity or a NaN, on which the
// iterative drivers would hang or end the process, gives NaNs and a non-zero `info`.
extern "C" void hlojit_lapack(void* const* buffers, int64_t begin, int64_t end,
                              const StageEnvironment* environment);

}  // namespace hlojit
