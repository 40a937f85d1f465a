#include <memory>

#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {
namespace {

bool IsCall(const Instruction& op) { return op.is(Opcode::kCall) || op.is(Opcode::kFusion); }

// JAX lowers each of its own functions once for all callers, so their insides have no source line.
void InheritSourceLine(const Instruction& call, int first_new) {
  if (call.origin() == nullptr || call.origin()->metadata.source_file.empty()) return;
  const Computation& computation = call.parent();
  for (int id = first_new; id < computation.id_limit(); ++id) {
    Instruction& copy = *computation.instruction(id);
    if (copy.origin() == nullptr || !copy.origin()->metadata.source_file.empty()) continue;
    const auto origin = std::make_shared<Origin>(*copy.origin());
    origin->metadata.source_file = call.origin()->metadata.source_file;
    origin->metadata.source_line = call.origin()->metadata.source_line;
    copy.set_origin(origin);
  }
}

// From the top down, so that a deep chain of calls is copied once, not once for each level.
void InlineInto(Computation& computation) {
  for (int id = 0; id < computation.id_limit(); ++id) {
    Instruction& call = *computation.instruction(id);
    if (!IsCall(call)) continue;
    const int first_new = computation.id_limit();
    call.ReplaceUsesWith(computation.AddInlined(*call.callee(), call.operands()));
    InheritSourceLine(call, first_new);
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
