// What a PreparedCall holds.
#pragma once

#include <memory>

#include "hlojit/runtime/buffer.h"
#include "hlojit/runtime/compiled_program.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/runtime/host_call_sites.h"

namespace hlojit {

struct CallState {
  std::shared_ptr<const CompiledProgram> program;
  RunOptions options;  // With the defaults filled in.
  HostCallDispatcher host;
  Buffer allocation;
  void* scratch = nullptr;        // The allocation, unless the host lends its own memory.
  KernelTime* profile = nullptr;  // If set, one for each kernel, to add to.
};

}  // namespace hlojit
