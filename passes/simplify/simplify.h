// Passes that make a module cheaper and keep every bit that the numerics fix.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

absl::StatusOr<bool> RemoveDeadCode(Module& module);

}  // namespace hlojit
