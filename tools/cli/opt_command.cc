#include "hlojit/hlo/status.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/inspect/dump.h"

namespace hlojit::cli {

absl::Status OptCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadModule(options.module));
  HLOJIT_RETURN_IF_ERROR(
      WithDump(options.dump_dir, module, compile, [&](const CompileOptions& dumping) {
        return RunPasses(module, options.passes, dumping.pipeline);
      }));
  return WriteModule(options, module);
}

}  // namespace hlojit::cli
