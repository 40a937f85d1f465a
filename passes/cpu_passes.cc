// The pipeline, as one list with its reasons.
#include "hlojit/passes/cpu_passes.h"

#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {
namespace {

constexpr Pass kCpuPasses[] = {
    // Lowering: every later pass knows only the core ops.

    // Precision.

    // Simplification.
    {"dce", RemoveDeadCode, "Removes the instructions and computations that nothing needs"},

    // Preparation for the back end.

    // Clean-up.

    // Fusion.
};

// Whether each row's placement names a pass that does stand on that side of it.
constexpr bool OrderingHolds() {
  for (const Pass& pass : kCpuPasses) {
    const Placement& placement = pass.placement;
    bool holds = placement.pass.empty();
    for (const Pass& other : kCpuPasses) {
      holds |= other.name == placement.pass && (placement.before ? &pass < &other : &other < &pass);
    }
    if (!holds) return false;
  }
  return true;
}
static_assert(OrderingHolds());

}  // namespace

absl::Span<const Pass> CpuPasses() { return kCpuPasses; }

}  // namespace hlojit
