#pragma once

#include <variant>

#include "absl/status/status.h"
#include "hlojit/tools/cli/options.h"

namespace hlojit::cli {

enum ExitStatus { kSuccess = 0, kFailure = 1, kWrongUsage = 2 };

struct Invocation {
  absl::Status (*command)(const Options&) = nullptr;
  Options options;
};

// If there is no command to run, prints the help, the version or what is wrong.
std::variant<Invocation, ExitStatus> ParseCommandLine(int argc, const char* const* argv);

}  // namespace hlojit::cli
