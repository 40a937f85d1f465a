#include "hlojit/tools/cli/common.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/plugin.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/tools/cli/shapes.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/tensors/arguments.h"

namespace hlojit::cli {
namespace {

bool IsProtoPath(absl::string_view path) { return absl::EndsWithIgnoreCase(path, ".pb"); }

absl::StatusOr<Module> Parse(const Options& options, absl::string_view contents) {
  const std::string name = options.module == "-" ? "<stdin>" : options.module;
  if (IsStableHlo(contents)) {
    HLOJIT_ASSIGN_OR_RETURN(const StableHlo module, StableHlo::Parse(contents, name));
    HLOJIT_ASSIGN_OR_RETURN(const std::vector<Shape> shapes, ArgumentShapes(options, module));
    return module.ToModule(shapes);
  }
  if (!options.shapes.empty()) {
    return ErrorIn(name, InvalidArgument("--shape is for StableHLO; the shapes of HLO are fixed"));
  }
  return IsProtoPath(name) ? ParseModuleProto(contents, name)
                           : ParseModule(std::string(contents), name);
}

// The system may grant more than it has, and then kill the process that uses it.
absl::Status CheckMemory(const Computation& entry) {
  rlimit limit = {};
  getrlimit(RLIMIT_AS, &limit);
  const uint64_t available =
      std::min<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), limit.rlim_cur);
  std::vector<Instruction*> held(entry.parameters().begin(), entry.parameters().end());
  held.push_back(entry.root());
  uint64_t bytes = 0;
  for (const Instruction* value : held) {
    for (const Shape& leaf : value->shape().Leaves()) {
      bytes += leaf.byte_size();
      if (bytes <= available) continue;
      return value->Locate(absl::ResourceExhaustedError(absl::StrCat(
          "out of memory: with this ", leaf.ToString(), ", the arguments and results take ", bytes,
          " bytes, and this process can have ", available)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

void PrintNote(absl::string_view text) { absl::FPrintF(stderr, "note: %s\n", text); }

absl::StatusOr<Module> ReadModule(const Options& options) {
  absl::StatusOr<Module> parsed;
  HLOJIT_RETURN_IF_ERROR(ViewFile(
      options.module, [&](absl::string_view contents) { parsed = Parse(options, contents); }));
  HLOJIT_ASSIGN_OR_RETURN(Module module, std::move(parsed));
  if (const int64_t count =
          options.fill_constants ? FillElidedConstants(module, options.seed) : 0) {
    PrintNote(absl::StrCat("made up the values of ", count, count == 1 ? " constant" : " constants",
                           " with seed ", options.seed, ", so results differ from the original's"));
  }
  return module;
}

absl::Status CheckIsNoInput(const Options& options, const std::string& path) {
  std::vector<std::string> inputs = options.plugins;
  inputs.push_back(options.module == "-" ? "/dev/stdin" : options.module);
  for (const auto* list : {&options.inputs, &options.validation_inputs}) {
    for (const std::string& input : *list) {
      inputs.insert(inputs.end(), {input, input.substr(input.find('=') + 1)});
    }
  }
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored) &&
                                 std::filesystem::equivalent(path, input, ignored)) {
      return ErrorIn(path,
                     InvalidArgument("this file is an input, and the output would replace it\n",
                                     "note: give the output another name"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Module> ReadSimulatedModule(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadModule(options));
  if (options.simulate == SimulateOptions()) return module;
  return Simulate(module, options.simulate);
}

absl::Status WriteModule(const Options& options, const Module& module) {
  if (!IsProtoPath(options.output)) return WriteOutput(options, ToString(module));
  HLOJIT_ASSIGN_OR_RETURN(std::string bytes, SerializeModuleProto(module));
  return WriteOutput(options, std::move(bytes));
}

absl::Status WriteOutput(const Options& options, std::string contents) {
  return WriteFile(options.output.empty() ? "-" : options.output, std::move(contents));
}

absl::StatusOr<std::vector<Literal>> ReadArguments(const Options& options, const Module& module,
                                                   Shard shard) {
  const Computation& entry = *module.entry();
  HLOJIT_RETURN_IF_ERROR(CheckMemory(entry));
  BoundArguments arguments;
  if (options.inputs.empty() && !entry.parameters().empty()) {
    arguments = {MakeInputs(module, options.seed + shard.index, InputKind::kOrdinary),
                 {absl::StrCat("no --input given; using random inputs with seed ", options.seed)}};
  } else {
    HLOJIT_ASSIGN_OR_RETURN(arguments, BindArguments(entry, options.inputs, shard));
  }
  if (shard.index == 0) std::ranges::for_each(arguments.notes, PrintNote);
  return std::move(arguments.values);
}

absl::StatusOr<CompileOptions> MakeCompileOptions(const Options& options) {
  CompileOptions compile;
  if (options.cpu != "native") compile.cpu = options.cpu;
  compile.threads = options.threads;
  compile.fast_math = options.fast_math;
  compile.flush_subnormals = options.flush_subnormals;
  compile.cache_dir = options.cache_dir;
  compile.pipeline.disabled_passes = options.disabled_passes;
  compile.pipeline.fast_math = options.fast_math;
  compile.pipeline.pass_options = options.pass_options;
  for (const std::string& path : options.plugins) {
    HLOJIT_ASSIGN_OR_RETURN(const std::vector<Pass> passes, LoadPlugin(path));
    for (const Pass& pass : passes) compile.pipeline.extra_passes.push_back(pass);
  }
  return compile;
}

RunOptions MakeRunOptions(const Options& options) {
  return {.threads = options.threads, .seed = options.seed};
}

absl::Status WithPassCheck(const Options& options, const Module& module, CompileOptions compile,
                           absl::FunctionRef<absl::Status(const CompileOptions&)> work) {
  if (!options.check) return work(compile);
  CheckOptions check = {.seed = options.seed,
                        .tolerance = {options.rtol, options.atol},
                        .handler = RoutineHandler(options.seed)};
  // Whoever names a pass wants that very pass checked.
  if (!options.passes.empty()) check.trusted_passes.clear();
  if (!options.inputs.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(check.arguments, ReadArguments(options, module));
  }
  std::set<std::string> unchecked;
  check.on_unchecked = [&](absl::string_view name) { unchecked.emplace(name); };
  HLOJIT_ASSIGN_OR_RETURN(compile.pipeline, WithChecking(module, compile.pipeline, check));
  HLOJIT_RETURN_IF_ERROR(work(compile));
  PrintNote("check passed: each pass that should keep the results did");
  for (const std::string& name : unchecked) {
    PrintNote(absl::StrCat(
        "pass '", name, "' changes values on purpose; give --rtol or --atol to check by how much"));
  }
  return absl::OkStatus();
}

}  // namespace hlojit::cli
