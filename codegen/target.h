#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hlojit/runtime/routine_plan.h"
#include "hlojit/runtime/routines/cpu_features.h"

namespace llvm {
class Target;
}  // namespace llvm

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
  bool fast_math = false;
  bool pausable_loops = false;
};

// `cpu` is LLVM's name for an x86-64 or AArch64 processor, or `aarch64` for any of the latter.
// Empty means this one.
absl::StatusOr<Target> FindTarget(const std::string& cpu);

// Returns InvalidArgument if this processor lacks instructions that code for `target` may use.
absl::Status CheckRunsHere(const Target& target);

// LLVM's back end for x86-64 or AArch64, set up on first use.
const llvm::Target& BackEndFor(const std::string& triple);

}  // namespace hlojit
