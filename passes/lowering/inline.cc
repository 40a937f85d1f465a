#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {
namespace {

bool IsCall(const Instruction& op) { return op.is(Opcode::kCall) || op.is(Opcode::kFusion); }

// From the top down, so that a deep chain of calls is copied once, not once for each level.
void InlineInto(Computation& computation) {
  for (int id = 0; id < computation.id_limit(); ++id) {
    Instruction& call = *computation.instruction(id);
    if (!IsCall(call)) continue;
    const int first_new = computation.id_limit();
    call.ReplaceUsesWith(computation.AddInlined(*call.callee(), call.operands()));
    call.Discard(first_new);
  }
  computation.RemoveDeadInstructions();
}

}  // namespace

absl::StatusOr<bool> InlineCalls(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool had_dead_code, RemoveDeadCode(module));
  const bool has_calls = lowering::AnyInstruction(module, IsCall);
  if (has_calls) {
    for (Computation* survivor : lowering::ComputationsBesides(module, IsCall))
      InlineInto(*survivor);
    module.RemoveDeadComputations();
  }
  HLOJIT_ASSIGN_OR_RETURN(const bool forwarded, RewriteOnce(module, {SkipTuple}));
  return had_dead_code || has_calls || forwarded;
}

}  // namespace hlojit
