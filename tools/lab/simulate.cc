#include "hlojit/lab/simulate.h"

#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/simulation/simulator.h"

namespace hlojit {

absl::StatusOr<Module> Simulate(const Module& module, const SimulateOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Module> {
    HLOJIT_ASSIGN_OR_RETURN(Simulator simulator, Simulator::Create(options));
    HLOJIT_ASSIGN_OR_RETURN(Module simulated, Inlined(module));
    HLOJIT_RETURN_IF_ERROR(CheckChoices(module, options.only));
    HLOJIT_RETURN_IF_ERROR(RewriteArrayOps(simulated, [&](Instruction& op, Builder& b) {
      if (!simulator.Changes(op)) return static_cast<Instruction*>(nullptr);
      return op.is(Opcode::kParameter) ? simulator.RoundResult(b, op, &op)
                                       : simulator.Apply(b, op, op.operands());
    }));
    return simulated;
  });
}

}  // namespace hlojit
