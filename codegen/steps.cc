#include "hlojit/codegen/steps.h"

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/link/image.h"
#include "hlojit/codegen/plan/donations.h"
#include "hlojit/codegen/plan/planning.h"
#include "hlojit/codegen/plan/print_program.h"
#include "hlojit/codegen/plan/verify_program.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/lowering/devices.h"
#include "hlojit/runtime/plans/custom_calls.h"

namespace hlojit {
namespace {

// Lasts for one step. It reports the step's time, and shields the step from the host's rounding and
// flushing modes.
class StepScope {
 public:
  StepScope(const CompileJob& job, absl::string_view name) : options_(job.options), name_(name) {}

  // Not in the destructor, since the host's function may throw.
  void ReportTime() const {
    if (!options_.report_time) return;
    options_.report_time(name_, std::chrono::duration<double>(Clock::now() - start_).count());
  }

 private:
  using Clock = std::chrono::steady_clock;
  const CompileOptions& options_;
  const absl::string_view name_;
  const DefaultFloatEnvironment environment_;
  const Clock::time_point start_ = Clock::now();
};

}  // namespace

absl::StatusOr<CompileJob> CheckInputs(const Module& module, const CompileOptions& options) {
  HLOJIT_ASSIGN_OR_RETURN(Target target, FindTarget(options.cpu));
  target.fast_math = options.fast_math;
  target.pausable_loops = options.pausable_loops;
  HLOJIT_RETURN_IF_ERROR(Verify(module));
  HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module, options.custom_calls));
  HLOJIT_ASSIGN_OR_RETURN(std::vector<Donation> donations,
                          ChooseDonations(module, options.donations));
  return CompileJob{module, options, std::move(target), std::move(donations)};
}

absl::StatusOr<Module> RunHloPasses(const CompileJob& job) {
  const StepScope scope(job, "passes");
  PipelineOptions pipeline = job.options.pipeline;
  pipeline.fast_math = job.options.fast_math;
  Module module = job.module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunCpuPipeline(module, pipeline));
  scope.ReportTime();
  return module;
}

absl::StatusOr<Program> PlanAndVerify(const CompileJob& job, const Module& fused) {
  const StepScope scope(job, "planning");
  HLOJIT_ASSIGN_OR_RETURN(Program program, PlanProgram(fused, job.target, job.donations));
  if (job.options.dump) {
    const std::string buffers = BuffersText(program);
    job.options.dump("plan", absl::StrCat(StepsText(program), "\n", buffers));
    job.options.dump("buffers", buffers);
  }
  HLOJIT_RETURN_IF_ERROR(VerifyProgram(program));
  scope.ReportTime();
  return program;
}

CompiledProgram DescribeProgram(const CompileJob& job, const Program& program,
                                const LaunchTables& tables) {
  const Computation& declared = *job.module.entry();
  const Computation& lowered = *program.main.computation;
  CompiledProgram description{.result_shapes = declared.root()->shape().Leaves(),
                              .donations = job.donations,
                              .host_call_sites = tables.host_call_sites,
                              .device_count = static_cast<int>(DeviceCount(lowered.parent())),
                              .arena_bytes = program.arena_bytes,
                              .workspace = program.workspace,
                              .uses_threads = tables.uses_threads,
                              .has_loops = tables.has_loops,
                              .can_pause = job.options.pausable_loops,
                              .flushes_subnormals = job.options.flush_subnormals,
                              .kernels = tables.kernels};
  for (const Instruction* parameter : declared.parameters()) {
    for (int i = 0; const Shape& leaf : parameter->shape().Leaves()) {
      description.argument_shapes.push_back(leaf);
      description.argument_names.push_back(parameter->shape().is_tuple()
                                               ? absl::StrCat(parameter->name(), ".", i++)
                                               : parameter->name());
    }
  }
  // Lowering adds one result, the true sizes, if any of the others is dynamic.
  description.has_dynamic_results = program.results.size() > description.result_shapes.size();
  if (description.has_dynamic_results) {
    description.result_shapes.push_back(lowered.root()->shape().Leaves().back());
  }
  return description;
}

ObjectCompiler NewObjectCompiler(const CompileJob& job) {
  return {job.target, job.options.threads, /*with_listings=*/job.options.dump != nullptr};
}

absl::StatusOr<std::vector<std::string>> GenerateObjects(const CompileJob& job,
                                                         ObjectCompiler& compiler,
                                                         const Program& program,
                                                         const LaunchTables& tables) {
  const StepScope scope(job, "llvm");
  const CompileOptions& options = job.options;
  HLOJIT_ASSIGN_OR_RETURN(std::vector<MachineCode> parts, compiler.Compile(program, tables));
  std::vector<std::string> objects;
  for (MachineCode& part : parts) {
    objects.push_back(std::move(part.object));
    if (!options.dump) continue;
    options.dump("llvm", part.llvm_listing);
    options.dump("asm", part.assembly_listing);
  }
  scope.ReportTime();
  return objects;
}

absl::StatusOr<Executable> LinkObjects(const CompileJob& job, CompiledProgram description,
                                       const LaunchTables& tables,
                                       std::vector<std::string> objects) {
  const StepScope scope(job, "linking");
  ProgramImage image{.target = job.target,
                     .objects = std::move(objects),
                     .data = tables.data,
                     .inputs = CompileInputs(job.module, job.options, job.donations)};
  if (image.objects.empty()) {
    for (const LaunchTables::Function& function : tables.functions)
      image.routines.push_back(function.symbol);
  }
  HLOJIT_ASSIGN_OR_RETURN(Executable executable,
                          Link(std::move(image), std::move(description), job.options));
  scope.ReportTime();
  return executable;
}

}  // namespace hlojit
