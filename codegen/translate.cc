#include "hlojit/codegen/translate.h"

#include <chrono>

#include "hlojit/codegen/link/image.h"
#include "hlojit/codegen/link/objects.h"
#include "hlojit/codegen/plan/donations.h"
#include "hlojit/codegen/plan/planning.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/lowering/devices.h"
#include "hlojit/runtime/plans/custom_calls.h"

namespace hlojit {
namespace {

class StageTimer {
 public:
  explicit StageTimer(const CompileOptions& options) : options_(options) {}

  void Finished(absl::string_view stage) {
    const Clock::time_point start = std::exchange(start_, Clock::now());
    if (options_.report_time) {
      options_.report_time(stage, std::chrono::duration<double>(start_ - start).count());
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  const CompileOptions& options_;
  Clock::time_point start_ = Clock::now();
};

void DescribeSignature(const Computation& entry, CompiledProgram& compiled) {
  for (const Instruction* parameter : entry.parameters()) {
    const std::vector<Shape> leaves = parameter->shape().Leaves();
    for (size_t i = 0; i < leaves.size(); ++i) {
      compiled.argument_shapes.push_back(leaves[i]);
      compiled.argument_names.push_back(parameter->shape().is_tuple()
                                            ? absl::StrCat(parameter->name(), ".", i)
                                            : parameter->name());
    }
  }
  compiled.result_shapes = entry.root()->shape().Leaves();
}

void DumpListings(const std::vector<MachineCode>& code, const CompileOptions& options) {
  for (const auto& [form, listing] :
       {std::pair("llvm", &MachineCode::llvm_listing), {"asm", &MachineCode::assembly_listing}}) {
    std::string text;
    for (const MachineCode& part : code) text += part.*listing;
    options.dump(form, text);
  }
}

}  // namespace

absl::StatusOr<Translation> PlanTranslation(const Module& module, Target target,
                                            const CompileOptions& options) {
  const DefaultFloatEnvironment environment;
  StageTimer timer(options);
  HLOJIT_RETURN_IF_ERROR(Verify(module));
  HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module, options.custom_calls));
  PipelineOptions pipeline = options.pipeline;
  target.fast_math = pipeline.fast_math = options.fast_math;
  target.pausable_loops = options.pausable_loops;
  Translation t{std::move(target), module.Clone()};
  DescribeSignature(*module.entry(), t.description);
  HLOJIT_ASSIGN_OR_RETURN(t.description.donations, ChooseDonations(module, options.donations));
  t.inputs = CompileInputs(module, options, t.description.donations);
  HLOJIT_RETURN_IF_ERROR(RunCpuPipeline(t.fused, pipeline));
  const std::vector<Shape> lowered_results = t.fused.entry()->root()->shape().Leaves();
  t.description.has_dynamic_results = lowered_results.size() > t.description.result_shapes.size();
  if (t.description.has_dynamic_results) {
    t.description.result_shapes.push_back(lowered_results.back());
  }
  t.description.device_count = static_cast<int>(DeviceCount(t.fused));
  timer.Finished("passes");

  HLOJIT_ASSIGN_OR_RETURN(t.program, PlanProgram(t.fused, t.target, t.description.donations));
  t.tables = BuildLaunchTables(t.program);
  t.description.arena_bytes = t.program.arena_bytes;
  t.description.workspace = t.program.workspace;
  t.description.uses_threads = t.tables.uses_threads;
  t.description.has_loops = t.tables.has_loops;
  t.description.can_pause = options.pausable_loops;
  t.description.flushes_subnormals = options.flush_subnormals;
  t.description.kernels = std::move(t.tables.kernels);
  t.description.host_call_sites = std::move(t.tables.host_call_sites);
  if (options.dump) options.dump("buffers", ToString(t.program));
  timer.Finished("planning");
  return t;
}

absl::StatusOr<Translation> Translate(const Module& module, Target target,
                                      const CompileOptions& options) {
  HLOJIT_ASSIGN_OR_RETURN(Translation t, PlanTranslation(module, std::move(target), options));
  const DefaultFloatEnvironment environment;
  StageTimer timer(options);
  HLOJIT_ASSIGN_OR_RETURN(t.objects, CompileObjects(t.program, t.tables, t.target, options.threads,
                                                    options.dump != nullptr));
  if (options.dump) DumpListings(t.objects, options);
  timer.Finished("llvm");
  return t;
}

absl::StatusOr<Executable> Load(Translation t, const CompileOptions& options) {
  StageTimer timer(options);
  ProgramImage image{.target = std::move(t.target),
                     .data = std::move(t.tables.data),
                     .inputs = std::move(t.inputs)};
  for (MachineCode& part : t.objects) image.objects.push_back(std::move(part.object));
  absl::StatusOr<Executable> executable = Link(std::move(image), std::move(t.description), options);
  timer.Finished("linking");
  return executable;
}

}  // namespace hlojit
