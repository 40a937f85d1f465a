// What the compiler hands to an Executable.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "hlojit/hlo/shape.h"
#include "hlojit/hlo/source.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/runtime/host_call_sites.h"
#include "hlojit/runtime/routines/abi.h"
#include "hlojit/runtime/routines/scratch.h"

namespace hlojit {

// What a profile says about a kernel, beside its time.
struct KernelDescription {
  std::string name;
  int64_t bytes = 0;  // Read and written, in one launch.
  int64_t flops = 0;  // Of its dots and convolutions, in one launch.
  std::vector<std::shared_ptr<const Origin>> origins;
};

struct ProgramImage;

// codegen/link/saved_format.cc lists the fields too.
struct CompiledProgram {
  std::function<std::remove_pointer_t<EntryFunction>> entry;
  std::shared_ptr<const void> code;           // Keeps the machine code alive.
  std::shared_ptr<const ProgramImage> image;  // What it was linked from, and its constants.
  int64_t code_bytes = 0;                     // Of the image's objects.

  std::vector<Shape> argument_shapes;
  std::vector<std::string> argument_names;
  std::vector<Shape> result_shapes;
  bool has_dynamic_results = false;  // The last result is then the sizes.
  std::vector<Donation> donations;
  std::vector<HostCallSite> host_call_sites;
  int device_count = 1;

  // Scratch is aligned to 64.
  int64_t arena_bytes = 0;
  std::vector<WorkspaceTier> workspace;
  bool uses_threads = false;
  bool has_loops = false;
  bool can_pause = false;
  bool flushes_subnormals = false;

  std::vector<KernelDescription> kernels;  // Indexed as RunContext::profile is.

  // The host's choices, on which the code does not depend.
  CustomCalls custom_calls;  // They pass CheckBound.
  int threads = 0;
};

}  // namespace hlojit
