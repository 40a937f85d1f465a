#include <string>
#include <utility>

#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"

namespace hlojit::cli {

absl::Status CompileCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadModule(options.module));
  if (options.emit == "hlo") {
    HLOJIT_RETURN_IF_ERROR(RunCpuPipeline(module, compile.pipeline));
    return WriteModule(options, module);
  }
  std::string emitted;
  compile.dump = [&](absl::string_view form, const std::string& text) {
    if (form == options.emit) emitted += text;
  };
  HLOJIT_RETURN_IF_ERROR(Compile(module, compile).status());
  return WriteOutput(options, std::move(emitted));
}

}  // namespace hlojit::cli
