// The pipeline, as one list with its reasons.
#include "hlojit/passes/cpu_passes.h"

#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {
namespace {

constexpr uint32_t kLowers = kRequired | kForInterpreter;

constexpr Pass kCpuPasses[] = {
    // Lowering: every later pass knows only the core ops.
    {"bitcasts", LowerBitcasts, "Turns bitcasts into transposes and reshapes, and drops layouts",
     kLowers},
    {"collectives", LowerCollectives, "Gives collectives their meaning on one device", kLowers,
     After("bitcasts", "a bitcast reads the layout of the operand that is written")},
    {"canonicalize", Canonicalize, "Removes identities, and gives each op one spelling", kLowers,
     After("bitcasts", "a copy may change the layout")},
    {"inline", InlineCalls, "Inlines calls and fusions", kLowers,
     After("canonicalize", "an async pair becomes a call")},
    {"tokens", RemoveTokens, "Turns tokens into empty tuples", kLowers,
     After("canonicalize", "removes add-dependency")},
    {"rng-bits", ExpandRngBitGenerators, "Expands rng-bit-generator into integer arithmetic",
     kLowers},
    {"flat-loops", FlattenLoopState, "Makes the state of each loop one tuple of arrays", kLowers,
     After("tokens", "an empty tuple is not an array")},
    {"empty-arrays", RemoveEmptyArrays, "Replaces the ops that read or make an empty array",
     kLowers},

    // Precision.

    // Simplification.
    {"dce", RemoveDeadCode, "Removes the instructions and computations that nothing needs"},

    // Preparation for the back end.
    {"sort-axes", MoveSortAxesLast, "Makes each sort run along its last dimension", kRequired},
    {"sort-keys", ExtractSortKeys, "Turns sorts whose comparator orders by keys into radix sorts", 0,
     After("sort-axes", "the routine sorts rows")},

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
