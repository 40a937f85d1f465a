// The program's data: its constants, and the tables that runtime/routines/launch.h reads.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/codegen/plan/program.h"
#include "hlojit/runtime/compiled_program.h"

namespace hlojit {

struct LaunchTables {
  Literal data;  // A u8 array.
  absl::flat_hash_map<BufferId, int64_t> constant_offsets;
  // Kernels are numbered in the order of the steps, each block before the next step.
  std::vector<KernelDescription> kernels;
  std::vector<HostCallSite> host_call_sites;

  // Each distinct function once, with the first stage that runs it.
  struct Function {
    std::string symbol;
    const Stage* stage;
  };
  std::vector<Function> functions;
  bool uses_threads = false;
  bool has_loops = false;
};

LaunchTables BuildLaunchTables(const Program& program);

}  // namespace hlojit
