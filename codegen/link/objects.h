#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/codegen/plan/launch_tables.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// Emits and compiles a program's functions, shared out over object files that compile side by
// side. Another thread sets LLVM up from the moment that this is made, and takes it down until this
// is destroyed, so the caller does well to have work of its own at both ends.
class ObjectCompiler {
 public:
  // Uses up to `threads`; 0 means as many as the process may use. Listings come as one object.
  ObjectCompiler(const Target& target, int threads, bool with_listings);
  ~ObjectCompiler();

  // Call it at most once.
  absl::StatusOr<std::vector<MachineCode>> Compile(const Program& program,
                                                   const LaunchTables& tables);

 private:
  class Helper;

  const Target& target_;
  const int threads_;
  const bool with_listings_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

inline absl::StatusOr<std::vector<MachineCode>> CompileObjects(const Program& program,
                                                               const LaunchTables& tables,
                                                               const Target& target, int threads,
                                                               bool with_listings) {
  return ObjectCompiler(target, threads, with_listings).Compile(program, tables);
}

}  // namespace hlojit
