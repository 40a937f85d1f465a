// Runs passes. The module is verified after each pass that changes it, and an error names the
// culprit. After a failure the module is in no particular state.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/pass.h"

namespace hlojit {

struct PipelineOptions {
  // Naming a pass that is unknown or required is an error.
  std::vector<std::string> disabled_passes;
  // If set, called after each pass. An error stops the pipeline.
  std::function<absl::Status(absl::string_view pass, const Module&, bool changed, double seconds)>
      after_pass;
  // Also runs the passes that trade exact results for speed.
  bool fast_math = false;
  // The host's or a plugin's own passes, each of which goes where its placement says. It has to
  // keep the entry's signature. Before `fuse` it may make any valid HLO, which is then lowered
  // again. After it, what the back end does not take is refused.
  std::vector<Pass> extra_passes;
  // Each is `PASS:KEY=VALUE`, with any number of further `:KEY=VALUE`.
  std::vector<std::string> pass_options;
};

// Everything from a verified module to the fused core that code generation takes.
absl::Status RunCpuPipeline(Module& module, const PipelineOptions& options = {});

// The least that the evaluator needs: the expanders, then sum widening.
absl::Status RunInterpreterPipeline(Module& module, const PipelineOptions& options = {});

// Only the passes named, once each and in that order. A name may carry `:KEY=VALUE` options.
absl::Status RunPasses(Module& module, absl::Span<const std::string> names,
                       const PipelineOptions& options = {});

// Every pass once: the built-in ones in pipeline order, then the extra ones.
std::vector<Pass> ListPasses(const PipelineOptions& options = {});

}  // namespace hlojit
