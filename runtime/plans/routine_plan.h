// How instructions that are library code map onto the routines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/analysis/machine_model.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// The vector instructions that a routine may use.
enum class VectorUnit : uint8_t {
  kBaseline,  // SSE2 or NEON.
  kAvx2,
  kAvx512,
  kAvx512Bf16,  // With a `vdpbf16ps` that is faster than two multiply-adds.
};

constexpr int VectorBytes(VectorUnit unit) {
  return unit == VectorUnit::kBaseline ? 16 : unit == VectorUnit::kAvx2 ? 32 : 64;
}

// The widest that this processor has, apart from bf16 products.
VectorUnit HostVectorUnit();

// How a stage's work divides.
struct RowSplit {
  int64_t rows = 1;
  int64_t grain = 1;       // A call begins at a multiple of this, and has at least so many rows.
  int64_t min_rows = 1;    // Calls of fewer rows are inefficient.
  double nanoseconds = 0;  // A rough time for all rows on one core.
};

struct RoutineBuffer {
  enum class Kind : uint8_t { kOperand, kResult, kTemporary };
  Kind kind;
  int index;  // Among the operands' leaves, the result's leaves, or the plan's temporaries.
  bool is_written = false;
  // Row r touches only the r-th of `rows` equal parts of the buffer. Such a stage can share a
  // kernel with its neighbours, and the buffer then holds only the rows in hand.
  bool is_row_local = false;
};

struct RoutineCall {
  std::string symbol;  // The extern "C" name of `function`.
  StageFunction function;
  std::string params;  // Plain bytes without addresses, since they may be saved to a file.
  std::vector<RoutineBuffer> buffers;
  RowSplit split;
  int64_t workspace_bytes = 0;
};

// Calls to make in order. No result shares memory with an operand.
struct RoutinePlan {
  std::vector<int64_t> temporary_bytes;
  std::vector<RoutineCall> calls;
};

// Plans a custom-call, fft, topk, dot or convolution. Returns Unimplemented, pointing at the
// instruction, for an unknown custom call, and InvalidArgument for one of the wrong signature.
absl::StatusOr<RoutinePlan> PlanRoutine(const Instruction& instruction, VectorUnit unit,
                                        const MachineModel& machine = {});

}  // namespace hlojit
