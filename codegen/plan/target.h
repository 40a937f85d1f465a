#pragma once

#include <string>

#include "hlojit/hlo/analysis/machine_model.h"
#include "hlojit/runtime/plans/routine_plan.h"
#include "hlojit/runtime/routines/cpu_features.h"

namespace hlojit {

// The processor that code is generated for, and the liberties that the code may take.
struct Target {
  std::string triple;
  std::string cpu;
  std::string features;  // Those that differ from what the name implies.
  CpuFeatures needs = 0;
  bool is_host = false;
  VectorUnit unit = VectorUnit::kBaseline;
  int vector_bytes = 16;
  bool is_x86 = false;
  bool has_fma = false;
  bool has_f16_conversions = false;
  MachineModel machine;
  bool fast_math = false;
  bool pausable_loops = false;
};

}  // namespace hlojit
