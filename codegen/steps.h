// The steps of a compilation, in order. Compile takes all of them. Compiling ahead of time and
// `compile --emit` stop before the last, the only one that needs the target to be this processor.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/codegen/link/objects.h"
#include "hlojit/codegen/plan/launch_tables.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// What the caller gave, checked, with the choices that it left open made.
struct CompileJob {
  const Module& module;
  const CompileOptions& options;
  Target target;
  std::vector<Donation> donations;
};

absl::StatusOr<CompileJob> CheckInputs(const Module& module, const CompileOptions& options);

// All the steps below. Tests come in here, to compile for a target of their own making.
absl::StatusOr<Executable> Compile(const CompileJob& job);

// A copy of the module, in the fused form.
absl::StatusOr<Module> RunHloPasses(const CompileJob& job);

// The program points into `fused`.
absl::StatusOr<Program> PlanAndVerify(const CompileJob& job, const Module& fused);

// BuildLaunchTables comes here. Then this gives all that a caller has to know of the code.
CompiledProgram DescribeProgram(const CompileJob& job, const Program& program,
                                const LaunchTables& tables);

// For the next step. It is made apart, so that it can start early and finish late.
ObjectCompiler NewObjectCompiler(const CompileJob& job);

// Object files, by way of LLVM IR.
absl::StatusOr<std::vector<std::string>> GenerateObjects(const CompileJob& job,
                                                         ObjectCompiler& compiler,
                                                         const Program& program,
                                                         const LaunchTables& tables);

absl::StatusOr<Executable> LinkObjects(const CompileJob& job, CompiledProgram description,
                                       const LaunchTables& tables,
                                       std::vector<std::string> objects);

}  // namespace hlojit
