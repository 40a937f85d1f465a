#include <chrono>
#include <string>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/lab/search.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/files.h"

namespace hlojit::cli {
namespace {

absl::Status RunSearch(const Options& options, const Module& module,
                       absl::Span<const Literal> arguments, const CompileOptions& compile) {
  using Clock = std::chrono::steady_clock;
  const auto progress = [last = Clock::now()](const std::string& line) mutable {
    if (Clock::now() - last > std::chrono::seconds(2)) {
      PrintNote(line);
      last = Clock::now();
    }
    return absl::OkStatus();
  };
  HLOJIT_ASSIGN_OR_RETURN(
      const MixedModule found,
      Search(module, arguments,
             {options.search, options.tolerance, compile, MakeRunOptions(options), progress}));
  if (!options.output.empty()) HLOJIT_RETURN_IF_ERROR(WriteModule(options, found.module));
  return WriteFile("-", options.json ? ToJson(found) : ToString(found));
}

}  // namespace

absl::Status PrecisionCommand(const Options& options) {
  HLOJIT_RETURN_IF_ERROR(CheckIsNoInput(options, options.output));
  HLOJIT_RETURN_IF_ERROR(CheckIsNoInput(options, options.html));
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ReadModule(options));
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> arguments, ReadArguments(options, module));
  if (!options.search.empty()) return RunSearch(options, module, arguments, compile);
  HLOJIT_ASSIGN_OR_RETURN(
      const Diagnosis diagnosis,
      Diagnose(module, arguments, {options.simulate, compile, MakeRunOptions(options)}));
  if (!options.html.empty()) {
    HLOJIT_RETURN_IF_ERROR(WriteFile(options.html, ToHtml(diagnosis, module.source().name)));
  }
  return WriteOutput(options, options.json ? ToJson(diagnosis) : ToString(diagnosis));
}

}  // namespace hlojit::cli
