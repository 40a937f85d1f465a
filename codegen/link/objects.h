#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/codegen/plan/launch_tables.h"

namespace hlojit {

// Emits and compiles the program's functions, shared out over up to `threads` object files that
// compile side by side; 0 means as many as the process may use. Listings come as one object.
absl::StatusOr<std::vector<MachineCode>> CompileObjects(const Program& program,
                                                        const LaunchTables& tables,
                                                        const Target& target, int threads,
                                                        bool with_listings);

}  // namespace hlojit
