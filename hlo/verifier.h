#pragma once

#include "absl/status/status.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

enum class VerifyMode {
  kLenient,  // Float types may mix, as they do in producers' modules.
  kStrict,   // One float type for each instruction, as after mixed-precision removal.
};

// Returns InvalidArgument, pointing at the first instruction that is ill-formed.
absl::Status Verify(const Module& module, VerifyMode mode = VerifyMode::kLenient);

}  // namespace hlojit
