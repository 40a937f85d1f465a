#include "hlojit/codegen/link/objects.h"

#include <algorithm>

#include "hlojit/codegen/emit/program_emitter.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/routines/thread_pool.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

namespace hlojit {
namespace {

struct Part {
  std::vector<const LaunchTables::Function*> stages;
  double work = 0;
  absl::StatusOr<MachineCode> code;
};

double WorkOf(const Stage& stage, const MachineModel& machine) {
  const auto* code = std::get_if<const SweepCode*>(&stage.code);
  return code != nullptr ? static_cast<double>((*code)->nest.code_size)
                         : 4 * machine.function_overhead_ops;
}

double InlineWork(const Block& block, const MachineModel& machine) {
  double work = 0;
  for (const Step& step : block.steps) {
    const auto* kernel = std::get_if<Kernel>(&step.action);
    if (kernel != nullptr && kernel->is_inline) work += WorkOf(kernel->stages[0], machine);
    for (const Block* inner : BlocksIn(step)) work += InlineWork(*inner, machine);
  }
  return work;
}

// The first part has the entry function. Largest first, each stage goes to the lightest part.
std::vector<Part> Partition(const Program& program, const LaunchTables& tables, size_t max_parts,
                            const MachineModel& machine) {
  std::vector<const LaunchTables::Function*> stages;
  for (const LaunchTables::Function& function : tables.functions) {
    if (!std::holds_alternative<RoutineCall>(function.stage->code)) stages.push_back(&function);
  }
  std::ranges::sort(stages, {},
                    [&](const auto* f) { return std::pair(-WorkOf(*f->stage, machine), f); });
  std::vector<Part> parts(std::min(max_parts, stages.size() + 1));
  parts[0].work = machine.function_overhead_ops + InlineWork(program.main, machine);
  for (const LaunchTables::Function* stage : stages) {
    Part& lightest = *std::ranges::min_element(parts, {}, &Part::work);
    lightest.stages.push_back(stage);
    lightest.work += machine.function_overhead_ops + WorkOf(*stage->stage, machine);
  }
  return parts;
}

}  // namespace

absl::StatusOr<std::vector<MachineCode>> CompileObjects(const Program& program,
                                                        const LaunchTables& tables,
                                                        const Target& target, int threads,
                                                        bool with_listings) {
  if (threads <= 0) threads = DefaultThreadCount();
  std::vector<Part> parts = Partition(program, tables, with_listings ? 1 : threads, target.machine);
  auto compile_part = [&](int i) {
    parts[i].code = ExceptionsToStatus([&] {  // No exception may leave a pool's thread.
      llvm::LLVMContext context;
      context.setDiscardValueNames(true);
      const std::unique_ptr<llvm::Module> module = NewLlvmModule(context, target);
      if (i == 0) EmitEntry(*module, target, program, tables);
      for (const LaunchTables::Function* stage : parts[i].stages) {
        EmitStage(*module, target, *stage);
      }
      return CompileLlvmModule(*module, target, with_listings);
    });
  };
  DefaultThreadPool().Run(
      static_cast<int>(parts.size()),
      [](void* state, int i) { (*static_cast<decltype(compile_part)*>(state))(i); }, &compile_part);
  std::vector<MachineCode> code;
  for (Part& part : parts) {
    HLOJIT_ASSIGN_OR_RETURN(code.emplace_back(), std::move(part.code));
  }
  return code;
}

}  // namespace hlojit
