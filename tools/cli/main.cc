#include <cstdio>
#include <variant>

#include "absl/strings/str_format.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/tools/cli/command_line.h"
#include "hlojit/tools/files.h"

namespace hlojit::cli {
namespace {

ExitStatus Main(int argc, const char* const* argv) {
  const std::variant<Invocation, ExitStatus> parsed = ParseCommandLine(argc, argv);
  if (const ExitStatus* status = std::get_if<ExitStatus>(&parsed)) return *status;
  const auto& [command, options] = std::get<Invocation>(parsed);
  const absl::Status status = ExceptionsToStatus([&] { return command(options); });
  if (status.ok()) return kSuccess;
  absl::FPrintF(stderr, "%s\n", ErrorIn("hlojit", status).message());
  return kFailure;
}

}  // namespace
}  // namespace hlojit::cli

int main(int argc, char** argv) { return hlojit::cli::Main(argc, argv); }
