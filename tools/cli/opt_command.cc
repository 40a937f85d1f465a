#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/inspect/dump.h"

namespace hlojit::cli {
namespace {

std::string DescribePasses(const std::vector<Pass>& passes) {
  int width = 0;
  for (const Pass& pass : passes) width = std::max(width, static_cast<int>(pass.name.size()));
  std::string text;
  for (const Pass& pass : passes) {
    absl::StrAppendFormat(&text, "%-*s  %s%s%s\n", width, pass.name, pass.description,
                          pass.has(kChangesValues) ? " [changes values]" : "",
                          pass.has(kRequired) ? " [required]" : "");
  }
  return text;
}

absl::Status RunCheckedPasses(const Options& options, Module& module, PipelineOptions pipeline) {
  CheckOptions check = {.seed = options.seed,
                        .tolerance = {options.rtol, options.atol},
                        .handler = RoutineHandler(options.seed)};
  if (!options.inputs.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(check.arguments, ReadArguments(options, module));
  }
  HLOJIT_ASSIGN_OR_RETURN(pipeline, WithChecking(module, std::move(pipeline), check));
  HLOJIT_RETURN_IF_ERROR(RunPasses(module, options.passes, pipeline));
  PrintNote("check passed: each pass that should keep the results did");
  return absl::OkStatus();
}

}  // namespace

absl::Status OptCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  if (options.list_passes)
    return WriteOutput(options, DescribePasses(ListPasses(compile.pipeline)));
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadModule(options.module));
  HLOJIT_RETURN_IF_ERROR(
      WithDump(options.dump_dir, module, compile, [&](const CompileOptions& dumping) {
        return options.check ? RunCheckedPasses(options, module, dumping.pipeline)
                             : RunPasses(module, options.passes, dumping.pipeline);
      }));
  return WriteModule(options, module);
}

}  // namespace hlojit::cli
