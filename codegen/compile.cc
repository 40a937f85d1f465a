#include "hlojit/codegen/compile.h"

#include <optional>
#include <utility>

#include "hlojit/codegen/link/cache.h"
#include "hlojit/codegen/link/image.h"
#include "hlojit/codegen/steps.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit {
namespace {

// Library routines may take care of data movement and conversions, but not of arithmetic.
bool LikelyNeedsCode(const Instruction& op) {
  return op.has(kElementwise) && !op.is(Opcode::kConvert);
}

}  // namespace

absl::StatusOr<Executable> Compile(const Module& module, const CompileOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Executable> {
    HLOJIT_ASSIGN_OR_RETURN(const CompileJob job, CheckInputs(module, options));
    return Compile(job);
  });
}

absl::StatusOr<Module> OptimizedModule(const Executable& executable,
                                       const CompileOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Module> {
    const ProgramImage* image = executable.program().image.get();
    if (image == nullptr) return InvalidArgument("only what Compile made has a module");
    HLOJIT_ASSIGN_OR_RETURN(const CompileInputs::Contents inputs,
                            CompileInputs(image->inputs.Serialize()).Read(options));
    return RunHloPasses({inputs.module, inputs.options, image->target, executable.donations()});
  });
}

absl::StatusOr<Executable> Compile(const CompileJob& job) {
  const CacheEntry cache(job.module, job.options, job.target, job.donations);
  if (std::optional<Executable> cached = cache.Load(job.options)) return *std::move(cached);

  ObjectCompiler compiler = NewObjectCompiler(job);
  if (lowering::AnyInstruction(job.module, LikelyNeedsCode)) compiler.StartEarly();
  HLOJIT_ASSIGN_OR_RETURN(const Module fused, RunHloPasses(job));
  HLOJIT_ASSIGN_OR_RETURN(const Program program, PlanAndVerify(job, fused));
  const LaunchTables tables = BuildLaunchTables(program);
  CompiledProgram description = DescribeProgram(job, program, tables);
  HLOJIT_ASSIGN_OR_RETURN(auto objects, GenerateObjects(job, compiler, program, tables));
  HLOJIT_ASSIGN_OR_RETURN(Executable executable,
                          LinkObjects(job, std::move(description), tables, std::move(objects)));

  HLOJIT_RETURN_IF_ERROR(cache.Store(executable));
  return executable;
}

}  // namespace hlojit
