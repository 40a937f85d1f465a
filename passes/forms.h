// The forms that a module passes through on its way to the back end. Each keeps the promises of
// those before it; forms.cc lists them, and docs/tour.md shows an example of each.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

enum class Form : uint8_t {
  kAsWritten,  // Any module that Verify accepts.
  kCore,       // Only the core ops, on real arrays of static sizes. The evaluator runs this.
  kNormal,     // With only the narrow and mixed arithmetic that the back end has.
  kFused,      // Each array op is in a fusion or is a library call. The back end takes this.
};

// Of a module that Verify accepts. Returns FailedPrecondition, pointing at the first instruction
// that breaks a promise of `form`.
absl::Status VerifyForm(const Module& module, Form form);

}  // namespace hlojit
