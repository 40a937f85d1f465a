#include "hlojit/codegen/ahead_of_time.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "hlojit/codegen/link/model_header.h"
#include "hlojit/codegen/link/model_object.h"
#include "hlojit/codegen/steps.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

absl::Status CheckNeedsNoHost(const CompiledProgram& program) {
  if (!program.host_call_sites.empty()) {
    return Unimplemented("an object file cannot make the host's custom call \"",
                         program.host_call_sites[0].target, "\"");
  }
  if (program.device_count > 1)
    return Unimplemented("an object file cannot run on several devices");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ObjectFile> CompileAheadOfTime(const Module& module, absl::string_view name,
                                              const CompileOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<ObjectFile> {
    HLOJIT_RETURN_IF_ERROR(CheckModelName(name));
    HLOJIT_ASSIGN_OR_RETURN(const CompileJob job, CheckInputs(module, options));
    HLOJIT_ASSIGN_OR_RETURN(const Module fused, RunHloPasses(job));
    HLOJIT_ASSIGN_OR_RETURN(const Program program, PlanAndVerify(job, fused));
    const LaunchTables tables = BuildLaunchTables(program);
    const CompiledProgram description = DescribeProgram(job, program, tables);
    HLOJIT_RETURN_IF_ERROR(CheckNeedsNoHost(description));
    HLOJIT_ASSIGN_OR_RETURN(std::string object, CompileModelObject(job.target, program, tables,
                                                                   description, ModelSymbol(name)));
    const std::string cpu = absl::StrCat(job.target.cpu, " on ", job.target.triple);
    return ObjectFile{std::move(object), ModelHeader(name, description, cpu)};
  });
}

}  // namespace hlojit
