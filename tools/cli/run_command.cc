#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/runtime/custom_calls.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/inspect/dump.h"
#include "hlojit/tools/tensors/tensor_file.h"

namespace hlojit::cli {
namespace {

constexpr int64_t kMaxPrintedElements = 256;

absl::StatusOr<Literal> RunOnInterpreter(const Options& options, const Module& module,
                                         const PipelineOptions& pipeline,
                                         absl::Span<const Literal> arguments) {
  HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module));
  Module lowered = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(lowered, pipeline));
  return Evaluate(*lowered.entry(), arguments, RoutineHandler(options.seed));
}

absl::StatusOr<Literal> RunOnJit(const Options& options, const Module& module,
                                 const CompileOptions& compile,
                                 absl::Span<const Literal> arguments) {
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(module, compile));
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> leaves,
                          executable.Run(arguments, MakeRunOptions(options)));
  return Literal::FromLeaves(module.entry()->root()->shape(), leaves);
}

absl::Status CheckResult(const Options& options, const Module& module,
                         absl::Span<const Literal> arguments, const Literal& result) {
  HLOJIT_ASSIGN_OR_RETURN(const Literal expected,
                          Interpret(module, arguments, RoutineHandler(options.seed)));
  absl::Status status = CompareResults(module, expected, result, {options.rtol, options.atol});
  if (status.ok()) {
    PrintNote("check passed: the results agree with the evaluator's");
    return status;
  }
  const bool takes_liberties = options.fast_math || options.flush_subnormals;
  return Locate(absl::FailedPreconditionError(absl::StrCat(
                    "check failed: ", status.message(),
                    takes_liberties ? "\nnote: --fast-math and --flush-subnormals change results, "
                                      "and the evaluator stays exact"
                                    : "")),
                module.source(), {});
}

absl::Status WriteFolder(const std::string& folder, absl::Span<const Literal> arrays) {
  HLOJIT_RETURN_IF_ERROR(WriteNpyFolder(folder, arrays));
  // It may be left from a module with more results, or be the user's own, so it is not removed.
  const std::string next = absl::StrCat(folder, "/", arrays.size(), ".npy");
  if (std::error_code ignored; std::filesystem::exists(next, ignored)) {
    PrintNote(absl::StrCat(next, " and any files numbered higher are not from this run"));
  }
  return absl::OkStatus();
}

absl::Status WriteResult(const Options& options, const Literal& result) {
  std::vector<Literal> arrays = result.Leaves();
  std::erase_if(arrays, [](const Literal& leaf) { return leaf.shape().is_token(); });
  if (!options.output.empty()) HLOJIT_RETURN_IF_ERROR(WriteTensorFile(options.output, arrays));
  if (!options.output_dir.empty()) return WriteFolder(options.output_dir, arrays);
  if (!options.output.empty()) return absl::OkStatus();
  std::string text;
  for (const Literal& array : arrays) {
    absl::StrAppend(&text, array.shape().ToString(), " ", ToString(array, kMaxPrintedElements),
                    "\n");
  }
  return WriteOutput(options, std::move(text));
}

absl::Status RunModule(const Options& options, const Module& module,
                       const CompileOptions& compile) {
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> arguments, ReadArguments(options, module));
  HLOJIT_ASSIGN_OR_RETURN(const Literal result,
                          options.backend == "jit"
                              ? RunOnJit(options, module, compile, arguments)
                              : RunOnInterpreter(options, module, compile.pipeline, arguments));
  if (options.check) HLOJIT_RETURN_IF_ERROR(CheckResult(options, module, arguments, result));
  return WriteResult(options, result);
}

}  // namespace

absl::Status RunCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ReadSimulatedModule(options));
  return WithDump(options.dump_dir, module, compile, [&](const CompileOptions& dumping) {
    return RunModule(options, module, dumping);
  });
}

}  // namespace hlojit::cli
