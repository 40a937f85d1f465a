#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/pipeline.h"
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

}  // namespace

absl::Status OptCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  if (options.list_passes)
    return WriteOutput(options, DescribePasses(ListPasses(compile.pipeline)));
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadSimulatedModule(options));
  if (options.check && options.passes.empty()) {
    PrintNote(
        "no pass is named, so --check has nothing to compare; to check the whole pipeline, "
        "use 'hlojit compile --emit hlo --check'");
    return WriteModule(options, module);
  }
  HLOJIT_RETURN_IF_ERROR(
      WithDump(options.dump_dir, module, compile, [&](const CompileOptions& dumping) {
        return WithPassCheck(options, module, dumping, [&](const CompileOptions& checking) {
          return RunPasses(module, options.passes, checking.pipeline);
        });
      }));
  return WriteModule(options, module);
}

}  // namespace hlojit::cli
