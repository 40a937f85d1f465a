#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/simplify.h"

namespace hlojit {
namespace {

// A few dozen functions that each call the next twice would fill any memory. This many added
// instructions take about a gigabyte.
constexpr int64_t kMaxGrowth = 2'000'000;

bool IsCall(const Instruction& op) { return op.is(Opcode::kCall) || op.is(Opcode::kFusion); }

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
    const std::vector<Computation*> survivors = lowering::ComputationsBesides(module, IsCall);
    HLOJIT_RETURN_IF_ERROR(CheckGrowth(module, survivors));
    for (Computation* computation : survivors) InlineInto(*computation);
    module.RemoveDeadComputations();
  }
  HLOJIT_ASSIGN_OR_RETURN(const bool forwarded, RewriteOnce(module, {SkipTuple}));
  return had_dead_code || has_calls || forwarded;
}

}  // namespace hlojit
