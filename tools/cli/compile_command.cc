#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "hlojit/codegen/ahead_of_time.h"
#include "hlojit/codegen/link/model_header.h"
#include "hlojit/codegen/steps.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/inspect/dump.h"
#include "hlojit/tools/inspect/graph.h"

namespace hlojit::cli {
namespace {

absl::Status EmitObject(const Options& options, const Module& module,
                        const CompileOptions& compile) {
  std::filesystem::path header = options.output;
  if (header.extension() != ".o") return InvalidArgument("--emit object needs -o NAME.o");
  header.replace_extension(".h");
  HLOJIT_RETURN_IF_ERROR(CheckReplaceable(header, kModelHeaderMark, "give -o another name"));
  std::string stem = header.stem();
  std::ranges::replace_if(stem, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  const std::string& name = options.name.empty() ? stem : options.name;
  HLOJIT_ASSIGN_OR_RETURN(ObjectFile file, CompileAheadOfTime(module, name, compile));
  const OutputFile files[] = {{options.output, std::move(file.object)},
                              {header, std::move(file.header)}};
  return WriteFiles(files);
}

absl::Status Emit(const Options& options, Module& module, CompileOptions compile) {
  if (options.emit == "object") return EmitObject(options, module, compile);
  if (options.emit == "hlo" || options.emit == "graph") {
    HLOJIT_RETURN_IF_ERROR(RunCpuPipeline(module, compile.pipeline));
    return options.emit == "hlo" ? WriteModule(options, module)
                                 : WriteOutput(options, ToGraphviz(module));
  }
  std::string emitted;
  compile.dump = [&, others = compile.dump](absl::string_view form, const std::string& text) {
    if (form == options.emit) emitted += text;
    if (others) others(form, text);
  };
  HLOJIT_ASSIGN_OR_RETURN(const CompileJob job, CheckInputs(module, compile));
  HLOJIT_ASSIGN_OR_RETURN(const Module fused, RunHloPasses(job));
  HLOJIT_ASSIGN_OR_RETURN(const Program program, PlanAndVerify(job, fused));
  if (options.emit == "llvm" || options.emit == "asm" || !options.dump_dir.empty()) {
    ObjectCompiler compiler = NewObjectCompiler(job);
    HLOJIT_RETURN_IF_ERROR(
        GenerateObjects(job, compiler, program, BuildLaunchTables(program)).status());
  }
  return WriteOutput(options, std::move(emitted));
}

}  // namespace

absl::Status CompileCommand(const Options& options) {
  HLOJIT_RETURN_IF_ERROR(CheckIsNoInput(options, options.output));
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(Module module, ReadModule(options));
  return WithDump(options.dump_dir, module, compile, [&](const CompileOptions& dumping) {
    return WithPassCheck(options, module, dumping, [&](const CompileOptions& checking) {
      return Emit(options, module, checking);
    });
  });
}

}  // namespace hlojit::cli
