#include <cstdio>
#include <exception>
#include <new>
#include <variant>

#include "absl/strings/str_format.h"
#include "hlojit/tools/cli/command_line.h"
#include "hlojit/tools/files.h"

namespace hlojit::cli {
namespace {

absl::Status RunGuarded(const Invocation& invocation) {
  try {
    return invocation.command(invocation.options);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

ExitStatus Main(int argc, const char* const* argv) {
  const std::variant<Invocation, ExitStatus> parsed = ParseCommandLine(argc, argv);
  if (const ExitStatus* status = std::get_if<ExitStatus>(&parsed)) return *status;
  const absl::Status status = RunGuarded(std::get<Invocation>(parsed));
  if (status.ok()) return kSuccess;
  absl::FPrintF(stderr, "%s\n", ErrorIn("hlojit", status).message());
  return kFailure;
}

}  // namespace
}  // namespace hlojit::cli

int main(int argc, char** argv) { return hlojit::cli::Main(argc, argv); }
