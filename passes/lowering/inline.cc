#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// A few dozen functions that each call the next twice would fill any memory. This many added
// instructions take about a gigabyte.
constexpr int64_t kMaxGrowth = 2'000'000;

bool IsCall(const Instruction& op) { return op.is(Opcode::kCall) || op.is(Opcode::kFusion); }

// The computations that are still there afterwards, callees first.
std::vector<Computation*> Survivors(const Module& module) {
  std::vector<Computation*> computations = CalleesFirst({module.entry()});
  absl::flat_hash_set<const Computation*> kept = {module.entry()};
  for (const Computation* computation : computations) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& op = *computation->instruction(id);
      if (!IsCall(op)) kept.insert(op.callees().begin(), op.callees().end());
    }
  }
  std::erase_if(computations, [&](const Computation* c) { return !kept.contains(c); });
  return computations;
}

absl::Status CheckGrowth(const Module& module, ComputationSpan survivors) {
  absl::flat_hash_map<const Computation*, double> sizes;  // A double cannot wrap.
  for (const Computation* computation : CalleesFirst({module.entry()})) {
    double size = computation->id_limit();
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& op = *computation->instruction(id);
      if (IsCall(op)) size += sizes[op.callee()];
    }
    sizes[computation] = size;
  }
  double growth = 0;
  for (const Computation* computation : survivors) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction& op = *computation->instruction(id);
      if (IsCall(op)) growth += sizes[op.callee()];
      if (growth <= kMaxGrowth) continue;
      return op.Locate(absl::ResourceExhaustedError(
          absl::StrCat("inlining the calls up to this one adds more than ", kMaxGrowth,
                       " instructions\nnote: a while loop repeats work without copying it")));
    }
  }
  return absl::OkStatus();
}

// From the top down, so that a deep chain of calls is copied once, not once for each level.
void InlineInto(Computation& computation) {
  for (int id = 0; id < computation.id_limit(); ++id) {
    Instruction& call = *computation.instruction(id);
    if (!IsCall(call)) continue;
    call.ReplaceUsesWith(computation.AddInlined(*call.callee(), call.operands()));
    call.Discard();
  }
  computation.RemoveDeadInstructions();
}

}  // namespace

absl::StatusOr<bool> InlineCalls(Module& module) {
  const bool has_calls = lowering::AnyInstruction(module, IsCall);
  if (has_calls) {
    const std::vector<Computation*> survivors = Survivors(module);
    HLOJIT_RETURN_IF_ERROR(CheckGrowth(module, survivors));
    for (Computation* computation : survivors) InlineInto(*computation);
  }
  const bool had_unused = module.RemoveDeadComputations();
  HLOJIT_ASSIGN_OR_RETURN(const bool forwarded,
                          RewriteOnce(module, {lowering::ForwardTupleElement}));
  return has_calls || had_unused || forwarded;
}

}  // namespace hlojit
