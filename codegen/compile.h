#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

struct CompileOptions {
  std::string cpu;                // LLVM's name for a processor; empty means this one.
  int threads = 0;                // For compiling. 0: as many as the process may use.
  bool fast_math = false;         // Allows FMA, reciprocals and dropped roundings.
  bool flush_subnormals = false;  // Calls run in the processor's flush-to-zero modes.
  PipelineOptions pipeline;

  // If set, gets the text of each form below HLO: "buffers", "llvm" and "asm".
  std::function<void(absl::string_view form, const std::string& text)> dump;
  // If set, gets the time of each stage of the compilation.
  std::function<void(absl::string_view stage, double seconds)> report_time;
};

// Keeps no reference to `module`; threads may compile at the same time. Returns InvalidArgument if
// the module is ill-formed and Unimplemented, naming the instruction, if the back end lacks an op.
absl::StatusOr<Executable> Compile(const Module& module, const CompileOptions& options = {});

}  // namespace hlojit
