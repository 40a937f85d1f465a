#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hlojit/codegen/plan/launch_tables.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// The whole program with its data as one object file, for compiling ahead of time. It exports only
// `symbol`, which is the hlojit_aot_model of runtime/routines/aot_model.h.
absl::StatusOr<std::string> CompileModelObject(const Target& target, const Program& program,
                                               const LaunchTables& tables,
                                               const CompiledProgram& description,
                                               const std::string& symbol);

}  // namespace hlojit
