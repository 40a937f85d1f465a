#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"

namespace hlojit::cli {

absl::Status PrecisionCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ReadModule(options.module));
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> arguments, ReadArguments(options, module));
  return Diagnose(module, arguments, {compile, MakeRunOptions(options)}).status();
}

}  // namespace hlojit::cli
