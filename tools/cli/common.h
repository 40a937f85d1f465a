// The steps that several commands take.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"
#include "hlojit/tools/cli/options.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit::cli {

// On standard error.
void PrintNote(absl::string_view text);

// MODULE: StableHLO by its contents, or else a proto if its name ends in .pb, and otherwise text.
absl::StatusOr<Module> ReadModule(const Options& options);
// MODULE, as --simulate and its flags make it.
absl::StatusOr<Module> ReadSimulatedModule(const Options& options);
absl::Status WriteModule(const Options& options, const Module& module);
// Refuses `path` if it is a file that the command reads.
absl::Status CheckIsNoInput(const Options& options, const std::string& path);
// To the file that -o names, or to standard output.
absl::Status WriteOutput(const Options& options, std::string contents);

// One value for each parameter: from --input or, with none, from --seed.
absl::StatusOr<std::vector<Literal>> ReadArguments(const Options& options, const Module& module,
                                                   Shard shard = {});

absl::StatusOr<CompileOptions> MakeCompileOptions(const Options& options);
RunOptions MakeRunOptions(const Options& options);

// Calls `work` with `compile`, which with --check also evaluates `module` around each pass.
absl::Status WithPassCheck(const Options& options, const Module& module, CompileOptions compile,
                           absl::FunctionRef<absl::Status(const CompileOptions&)> work);

}  // namespace hlojit::cli
