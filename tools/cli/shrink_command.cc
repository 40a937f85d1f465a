#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/shrink/faults.h"
#include "hlojit/tools/shrink/isolation.h"
#include "hlojit/tools/shrink/jit_check.h"
#include "hlojit/tools/shrink/shrink.h"

namespace hlojit::cli {
namespace {

// The evaluator is slow on a whole model; a check that takes longer still is taken to hang.
constexpr int kSecondsPerCheck = 3600;

absl::Status NothingToShrink(const Module& module, absl::string_view reason) {
  return Locate(absl::FailedPreconditionError(absl::StrCat("nothing to shrink: ", reason)),
                module.source(), {});
}

absl::StatusOr<Fault> ShrinkByScript(const std::string& script, const Module& module) {
  std::string folder = std::filesystem::temp_directory_path() / "hlojit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return absl::ErrnoToStatus(errno, folder);
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  const std::string path = folder + "/candidate.hlo";
  const auto check = [&](const Module& candidate) {
    HLOJIT_RETURN_IF_ERROR(WriteFile(path, ToString(candidate)));
    return RunScript(script, path);
  };
  absl::Status error = check(module);
  if (error.ok()) return NothingToShrink(module, "the script exits with 0 on this module");
  if (!absl::IsFailedPrecondition(error)) return error;
  return Fault{Shrink(module, [&](const Module& m) { return check(m) == error; }), error};
}

absl::StatusOr<Fault> ShrinkByEvaluator(const Options& options, const Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  const JitCheck jit = {compile, MakeRunOptions(options), {options.rtol, options.atol}};
  const ModuleCheck passes = [&](const Module& candidate) {
    const CheckOptions check = {std::nullopt, options.seed, jit.tolerance,
                                RoutineHandler(options.seed)};
    HLOJIT_ASSIGN_OR_RETURN(const PipelineOptions checked,
                            WithChecking(candidate, compile.pipeline, check));
    Module copy = candidate.Clone();
    return RunPasses(copy, options.passes, checked);
  };
  // Ordinary inputs come first: on extreme ones, two right orders of a sum can differ widely.
  const std::vector<ModuleCheck> compiled = {
      [&](const Module& m) {
        return CheckJit(m, {MakeInputs(m, options.seed, InputKind::kOrdinary)}, jit);
      },
      [&](const Module& m) { return CheckJit(m, MakeTrials(m, options.seed), jit); }};
  const bool checks_passes = !options.passes.empty();
  std::optional<Fault> fault =
      ShrinkFirstFault(module, checks_passes ? std::vector{passes} : compiled, kSecondsPerCheck);
  if (!fault) {
    return NothingToShrink(module, checks_passes
                                       ? "the passes keep this module's results"
                                       : "the JIT and the evaluator agree on this module");
  }
  // A wrong flag, such as an unknown pass, fails on every module.
  if (absl::IsInvalidArgument(fault->error)) return fault->error;
  return *std::move(fault);
}

}  // namespace

absl::Status ShrinkCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ReadModule(options));
  HLOJIT_ASSIGN_OR_RETURN(const Fault fault, options.script.empty()
                                                 ? ShrinkByEvaluator(options, module)
                                                 : ShrinkByScript(options.script, module));
  PrintNote(absl::StrCat("on the shrunk module: ", fault.error.message()));
  return WriteModule(options, fault.module);
}

}  // namespace hlojit::cli
