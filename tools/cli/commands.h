// The commands, one in each NAME_command.cc. The caller prints the error.
#pragma once

#include "absl/status/status.h"
#include "hlojit/tools/cli/options.h"

namespace hlojit::cli {

absl::Status RunCommand(const Options& options);
absl::Status BenchCommand(const Options& options);
absl::Status OptCommand(const Options& options);
absl::Status CompileCommand(const Options& options);
absl::Status ShrinkCommand(const Options& options);
absl::Status PrecisionCommand(const Options& options);

}  // namespace hlojit::cli
