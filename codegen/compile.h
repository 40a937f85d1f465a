#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/runtime/host_calls.h"

namespace hlojit {

struct CompileOptions {
  std::string cpu;                // LLVM's name for a processor; empty means this one.
  int threads = 0;                // For compiling, and for calls. 0: all the process may use.
  bool fast_math = false;         // Allows FMA, reciprocals and dropped roundings.
  bool flush_subnormals = false;  // Calls run in the processor's flush-to-zero modes.
  PipelineOptions pipeline;

  // If not set, those that the module declares: each `input_output_alias`, and for each
  // `buffer_donor` the first free result of its shape, or failing that of its size.
  std::optional<std::vector<Donation>> donations;
  // The executable keeps a copy. A built-in target cannot be replaced.
  CustomCalls custom_calls;

  // If set, machine code is kept in this folder, which is created, and found there again. Whoever
  // can write to it can run code in this process. Unused with extra passes, `after_pass` or `dump`.
  std::string cache_dir;

  // If set, gets the text of each form below HLO: "plan", "buffers", "llvm" and "asm".
  std::function<void(absl::string_view form, const std::string& text)> dump;
  // If set, gets the time of each stage of the compilation.
  std::function<void(absl::string_view stage, double seconds)> report_time;

  // Lets loops ask RunOptions::should_stop. That can cost a small loop a tenth of its speed.
  bool pausable_loops = false;
};

// Keeps no reference to `module`; threads may compile at the same time. Returns InvalidArgument if
// the module is ill-formed and Unimplemented, naming the instruction, if the back end lacks an op.
absl::StatusOr<Executable> Compile(const Module& module, const CompileOptions& options = {});

// The module of `executable` as the passes leave it. An executable does not keep that, so they run
// again. Of `options`, it reads the extra passes that were used.
absl::StatusOr<Module> OptimizedModule(const Executable& executable,
                                       const CompileOptions& options = {});

}  // namespace hlojit
