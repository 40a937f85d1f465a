#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"
#include "hlojit/runtime/routines/cpu_features.h"
#include "hlojit/runtime/routines/launch.h"

// The one symbol that an object exports. codegen/ahead_of_time.cc lists the fields too.
struct hlojit_aot_model {
  hlojit::EntryFunction entry;
  const char* cpu;
  const void* runtime;  // Unused, but it makes the link fail against other routines.
  hlojit::CpuFeatures needs;
  const hlojit::ProgramHeader* header;
  int64_t uses_threads;
  int64_t flushes_subnormals;
};

// From cmake/fingerprint.cmake: the name of a symbol that only this build of the routines has.
extern "C" const char hlojit_aot_runtime[];

namespace hlojit {

// A caller's scratch buffer may lose this much to alignment.
inline constexpr int64_t kScratchAlignment = 64;

}  // namespace hlojit
