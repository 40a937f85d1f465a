#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/dynamic_results.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/lowering/devices.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/runtime/plans/custom_calls.h"
#include "hlojit/runtime/routines/thread_pool.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/cli/devices.h"
#include "hlojit/tools/inspect/dump.h"
#include "hlojit/tools/tensors/tensor_file.h"
#include "llvm/Support/JSON.h"

namespace hlojit::cli {
namespace {

constexpr int64_t kMaxPrintedElements = 256;

// Runs the module on one device's arguments. The communicator is null without --devices.
using Backend = std::function<absl::StatusOr<Literal>(absl::Span<const Literal>, Communicator*)>;

absl::StatusOr<Backend> MakeInterpreter(const Options& options, const Module& module,
                                        const PipelineOptions& pipeline) {
  HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module));
  const auto lowered = std::make_shared<Module>(module.Clone());
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(*lowered, pipeline));
  return [&, lowered](absl::Span<const Literal> arguments,
                      Communicator* communicator) -> absl::StatusOr<Literal> {
    HLOJIT_ASSIGN_OR_RETURN(
        const Literal result,
        Evaluate(*lowered->entry(), arguments, RoutineHandler(options.seed, communicator)));
    return AsDeclared(module.entry()->root()->shape(), result);
  };
}

absl::StatusOr<Backend> MakeJit(const Options& options, const Module& module,
                                const CompileOptions& compile) {
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(module, compile));
  return [&, executable](absl::Span<const Literal> arguments,
                         Communicator* communicator) -> absl::StatusOr<Literal> {
    RunOptions run = MakeRunOptions(options);
    run.communicator = communicator;
    if (run.threads == 0 && options.devices > 1 && !options.mpi) {
      run.threads = std::max(DefaultThreadCount() / options.devices, 1);
    }
    HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> leaves, executable.Run(arguments, run));
    return Literal::FromLeaves(module.entry()->root()->shape(), leaves);
  };
}

absl::Status CheckResult(const Options& options, const Module& module,
                         absl::Span<const Literal> arguments, const Literal& result,
                         Communicator* communicator) {
  HLOJIT_ASSIGN_OR_RETURN(const Literal expected,
                          Interpret(module, arguments, RoutineHandler(options.seed, communicator)));
  absl::Status status = CompareResults(module, expected, result, {options.rtol, options.atol});
  if (status.ok()) return status;
  const bool takes_liberties = options.fast_math || options.flush_subnormals;
  return Locate(absl::FailedPreconditionError(absl::StrCat(
                    "check failed: ", status.message(),
                    takes_liberties ? "\nnote: --fast-math and --flush-subnormals change results, "
                                      "and the evaluator stays exact"
                                    : "")),
                module.source(), {});
}

absl::Status WriteFolder(const std::string& folder, absl::Span<const Literal> arrays, Names names) {
  HLOJIT_RETURN_IF_ERROR(WriteNpyFolder(folder, arrays, names));
  // It may be left from a module with more results, or be the user's own, so it is not removed.
  const std::string next = absl::StrCat(folder, "/", arrays.size(), ".npy");
  if (std::error_code ignored; names.empty() && std::filesystem::exists(next, ignored)) {
    PrintNote(absl::StrCat(next, " and any files numbered higher are not from this run"));
  }
  return absl::OkStatus();
}

// One for each array. A result without a name of its own is called as JAX would call it.
std::vector<std::string> ResultNames(const Module& module) {
  const std::vector<std::string>& known = module.config().result_names;
  const std::vector<Shape> leaves = module.entry()->root()->shape().Leaves();
  std::vector<std::string> names;
  absl::flat_hash_set<std::string> taken;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].is_token()) continue;
    std::string name = i < known.size() ? Printable(known[i]) : "";
    if (name.empty() || !llvm::json::isUTF8(name))
      name = absl::StrCat("result[", names.size(), "]");
    while (!taken.insert(name).second) absl::StrAppend(&name, ".", i);
    names.push_back(std::move(name));
  }
  return names;
}

absl::Status WriteResults(const Options& options, absl::Span<const Literal> arrays, Names names) {
  if (!options.output.empty())
    HLOJIT_RETURN_IF_ERROR(WriteTensorFile(options.output, arrays, names));
  if (!options.output_dir.empty()) return WriteFolder(options.output_dir, arrays, names);
  if (!options.output.empty()) return absl::OkStatus();
  std::string text;
  for (size_t i = 0; i < arrays.size(); ++i) {
    absl::StrAppend(&text, names.empty() ? "" : names[i] + " = ", arrays[i].shape().ToString(), " ",
                    ToString(arrays[i], kMaxPrintedElements), "\n");
  }
  return WriteOutput(options, std::move(text));
}

absl::Status RunDevice(const Options& options, const Module& module, const Backend& backend,
                       Communicator* communicator) {
  const Shard shard = {communicator != nullptr ? communicator->device() : 0, options.devices};
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> arguments,
                          ReadArguments(options, module, shard));
  HLOJIT_ASSIGN_OR_RETURN(const Literal result, backend(arguments, communicator));
  if (options.check) {
    HLOJIT_RETURN_IF_ERROR(CheckResult(options, module, arguments, result, communicator));
  }
  std::vector<Literal> arrays = result.Leaves();
  std::erase_if(arrays, [](const Literal& leaf) { return leaf.shape().is_token(); });
  if (communicator != nullptr) HLOJIT_RETURN_IF_ERROR(GatherOnFirst(*communicator, arrays));
  if (shard.index > 0) return absl::OkStatus();
  if (options.check) PrintNote("check passed: the results agree with the evaluator's");
  return WriteResults(options, arrays,
                      options.named_results ? ResultNames(module) : std::vector<std::string>());
}

absl::Status RunModule(const Options& options, Communicator* rank) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadSimulatedModule(options));
  if (options.devices > 0) HLOJIT_RETURN_IF_ERROR(AssignDevices(module, options.devices));
  const bool dumps = rank == nullptr || rank->device() == 0;
  return WithDump(
      dumps ? options.dump_dir : "", module, compile, [&](const CompileOptions& dumping) {
        HLOJIT_ASSIGN_OR_RETURN(const Backend backend,
                                options.backend == "jit"
                                    ? MakeJit(options, module, dumping)
                                    : MakeInterpreter(options, module, dumping.pipeline));
        if (options.devices == 0 || rank != nullptr)
          return RunDevice(options, module, backend, rank);
        return RunOnThreads(options.devices, [&](Communicator& communicator) {
          return RunDevice(options, module, backend, &communicator);
        });
      });
}

}  // namespace

absl::Status RunCommand(const Options& options) {
  if (!options.mpi) return RunModule(options, nullptr);
  return RunAsRank(options.devices, [&](Communicator& rank) { return RunModule(options, &rank); });
}

}  // namespace hlojit::cli
