#include "hlojit/tools/lab/diagnosis/subject.h"

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/runtime/plans/custom_calls.h"
#include "hlojit/tools/lab/places.h"
#include "hlojit/tools/lab/simulation/simulator.h"
#include "hlojit/tools/lab/wide/routines.h"

namespace hlojit {
namespace {

using Clock = std::chrono::steady_clock;

Instruction* OpenReducer(Instruction& op, Builder& b) {
  const bool has_reducer =
      op.is(Opcode::kReduce) || op.is(Opcode::kReduceWindow) || op.is(Opcode::kScatter);
  return has_reducer && Rounds(*op.callee()) && !PlainOps(*op.callee())
             ? ElementFunctionInLoop(op, b)
             : nullptr;
}

// The shadow takes a routine's operands and results to be as its target wants them.
absl::StatusOr<Instruction*> CheckRoutine(Instruction& op, Builder&) {
  if (op.is(Opcode::kCustomCall) && wide::IsRoutine(op)) {
    HLOJIT_RETURN_IF_ERROR(PlanCustomCall(op, VectorUnit::kBaseline, MachineModel()).status());
  }
  return nullptr;
}

}  // namespace

Subject::Subject(const Module& given, absl::Span<const Literal> arguments,
                 const DiagnoseOptions& options)
    : module_(given.Clone()),
      arguments_(arguments),
      options_(options),
      runner_(given, options.compile, options.run) {}

absl::Status Subject::Lower() {
  const Clock::time_point start = Clock::now();
  HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module_, options_.compile.custom_calls));
  HLOJIT_RETURN_IF_ERROR(CheckChoices(module_, options_.simulate.only));
  CompleteStacks(module_);
  // A narrow sum stays one instruction. It is widened when a copy is compiled.
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(module_, {.disabled_passes = {"sum-widening"}}));
  HLOJIT_RETURN_IF_ERROR(RewriteOnce(module_, {CheckRoutine, OpenReducer}).status());
  module_.RemoveDeadComputations();
  compiling_ += Clock::now() - start;
  return absl::OkStatus();
}

absl::Status Subject::Run(const std::string& purpose, bool takes_same_path,
                          absl::FunctionRef<Computation*(Module&, CustomCalls&)> instrument) {
  if (options_.progress) HLOJIT_RETURN_IF_ERROR(options_.progress(purpose));
  const Clock::time_point start = Clock::now();
  CompileOptions compile = runner_.compile_options();
  Computation* entry = module_.entry();
  module_.set_entry(instrument(module_, compile.custom_calls));
  absl::StatusOr<Executable> executable = Compile(module_, compile);
  module_.set_entry(entry);
  module_.RemoveDeadComputations();
  HLOJIT_RETURN_IF_ERROR(executable.status());
  const Clock::time_point compiled = Clock::now();
  const absl::Status status = (takes_same_path ? runner_.Run(*executable, arguments_)
                                               : runner_.RunVariant(*executable, arguments_))
                                  .status();
  const Clock::duration running = Clock::now() - compiled;
  executable = absl::CancelledError();  // Frees the code while the clock runs.
  compiling_ += Clock::now() - start - running;
  return status;
}

}  // namespace hlojit
