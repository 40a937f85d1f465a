// Asks LLVM about processors.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hlojit/codegen/plan/target.h"

namespace llvm {
class Target;
}

namespace hlojit {

// `cpu` is LLVM's name for an x86-64 or AArch64 processor, or `aarch64` for any of the latter.
// Empty means this one.
absl::StatusOr<Target> FindTarget(const std::string& cpu);

// Returns InvalidArgument if this processor lacks instructions that code for `target` may use.
absl::Status CheckRunsHere(const Target& target);

// LLVM's back end for x86-64 or AArch64, set up on first use.
const llvm::Target& BackEndFor(const std::string& triple);

}  // namespace hlojit
