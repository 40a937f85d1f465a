// Compile's two halves. Only the second needs the target to be this processor.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/codegen/link/compile_inputs.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/codegen/plan/launch_tables.h"

namespace hlojit {

// The program points into the module, and the tables into the program.
struct Translation {
  Target target;
  Module fused;
  Program program;
  LaunchTables tables;
  std::vector<MachineCode> objects;
  CompiledProgram description;  // All but the code.
  CompileInputs inputs;
};

// `target` stands for options.cpu. PlanTranslation leaves `objects` empty.
absl::StatusOr<Translation> PlanTranslation(const Module& module, Target target,
                                            const CompileOptions& options);
absl::StatusOr<Translation> Translate(const Module& module, Target target,
                                      const CompileOptions& options);

absl::StatusOr<Executable> Load(Translation translation, const CompileOptions& options);

}  // namespace hlojit
