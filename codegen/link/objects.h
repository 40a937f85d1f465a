#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/codegen/plan/launch_tables.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// Emits and compiles a program's functions, shared out over object files that compile side by
// side. Other threads may be taking LLVM down until this is destroyed, so it does well to outlive
// the linking.
class ObjectCompiler {
 public:
  // Uses up to `threads`; 0 means as many as the process may use. Listings come as one object.
  ObjectCompiler(const Target& target, int threads, bool with_listings);
  ~ObjectCompiler();

  // Has another thread set LLVM up, while the caller makes the program.
  void StartEarly();

  // Call it at most once. A program that only calls library routines, in a row, gets no object.
  absl::StatusOr<std::vector<MachineCode>> Compile(const Program& program,
                                                   const LaunchTables& tables);

 private:
  class Helper;

  void StartPool(const LaunchTables& tables) const;

  const Target& target_;
  const int threads_;
  const bool with_listings_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace hlojit
