#include "hlojit/runtime/plans/routine_plan.h"

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/custom_calls.h"
#include "hlojit/runtime/plans/fft_plan.h"
#include "hlojit/runtime/plans/gemm_plan.h"
#include "hlojit/runtime/plans/sort_plan.h"
#include "hlojit/runtime/routines/cpu_features.h"

namespace hlojit {
namespace {

absl::StatusOr<RoutinePlan> Dispatch(const Instruction& instruction, VectorUnit unit,
                                     const MachineModel& machine) {
  switch (instruction.opcode()) {
    case Opcode::kCustomCall:
      return PlanCustomCall(instruction, unit, machine);
    case Opcode::kFft:
      return PlanFft(instruction, unit, machine);
    case Opcode::kTopK:
      return PlanTopK(instruction, unit, machine);
    case Opcode::kDot:
    case Opcode::kConvolution:
      return PlanGemm(instruction, unit);
    default:
      return Unimplemented("no library routine computes ", Name(instruction.opcode()));
  }
}

}  // namespace

VectorUnit HostVectorUnit() {
#ifdef __x86_64__
  const auto has = [](const char* name) { return MissingCpuFeatures(CpuFeatureNamed(name)) == 0; };
  if (has("avx512vl")) return VectorUnit::kAvx512;
  if (has("avx2") && has("fma")) return VectorUnit::kAvx2;
#endif
  return VectorUnit::kBaseline;
}

absl::StatusOr<RoutinePlan> PlanRoutine(const Instruction& instruction, VectorUnit unit,
                                        const MachineModel& machine) {
  absl::StatusOr<RoutinePlan> plan = Dispatch(instruction, unit, machine);
  if (!plan.ok()) return instruction.Locate(plan.status());
  return plan;
}

}  // namespace hlojit
