#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hlojit/runtime/routine_plan.h"

namespace hlojit {

// The processor that code is generated for, and the liberties that the code may take.
struct Target {
  std::string triple;
  std::string cpu;
  std::string features;
  VectorUnit unit = VectorUnit::kBaseline;
  int vector_bytes = 16;
  bool has_fma = false;
  bool fast_math = false;
};

// `cpu` is LLVM's name for a processor; empty means this one.
absl::StatusOr<Target> FindTarget(const std::string& cpu);

}  // namespace hlojit
