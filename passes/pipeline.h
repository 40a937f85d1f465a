#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

struct PipelineOptions {
  std::vector<std::string> disabled_passes;
  // If set, called after each pass. An error stops the pipeline.
  std::function<absl::Status(absl::string_view pass, const Module&, bool changed, double seconds)>
      after_pass;
};

// Everything from a verified module to the fused core that code generation takes.
absl::Status RunCpuPipeline(Module& module, const PipelineOptions& options = {});

// The least that the evaluator needs: the expanders, then sum widening.
absl::Status RunInterpreterPipeline(Module& module, const PipelineOptions& options = {});

}  // namespace hlojit
