#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {

absl::StatusOr<bool> RemoveDeadCode(Module& module) {
  bool changed = false;
  for (Computation* computation : module.PostOrder()) {
    changed |= computation->RemoveDeadInstructions();
  }
  return module.RemoveDeadComputations() || changed;
}

}  // namespace hlojit
