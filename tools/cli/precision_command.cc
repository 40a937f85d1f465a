#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "hlojit/hlo/status.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/lab/search.h"
#include "hlojit/passes/check.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/files.h"

namespace hlojit::cli {
namespace {

// Shows how far the work is on one line of the terminal, if there is one, and erases that at the
// end.
class StatusLine {
 public:
  ~StatusLine() { Show(""); }

  absl::Status operator()(const std::string& text) const {
    Show(text);
    return absl::OkStatus();
  }

 private:
  static void Show(const std::string& text) {
    constexpr size_t kWidth = 78;  // A line that wraps cannot be erased.
    if (isatty(STDERR_FILENO) != 0) {
      absl::FPrintF(stderr, "\r\033[K%s", Printable(text.substr(0, kWidth)));
    }
  }
};

std::atomic<bool> was_interrupted = false;

// While it lives, the first Ctrl-C only sets that flag.
class InterruptTrap {
 public:
  InterruptTrap() {
    struct sigaction action = {};
    action.sa_handler = [](int) { was_interrupted = true; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, &previous_);
  }
  ~InterruptTrap() { sigaction(SIGINT, &previous_, nullptr); }

 private:
  struct sigaction previous_ = {};
};

absl::StatusOr<MixedModule> SearchUntilInterrupted(const Options& options, const Module& module,
                                                   absl::Span<const Literal> arguments,
                                                   const CompileOptions& compile) {
  std::vector<Literal> second;
  if (!options.validation_inputs.empty()) {
    Options others = options;
    others.inputs = options.validation_inputs;
    HLOJIT_ASSIGN_OR_RETURN(second, ReadArguments(others, module));
  } else if (options.inputs.empty()) {
    second = MakeInputs(module, options.seed + 1, InputKind::kOrdinary);
  }
  const StatusLine status;
  const InterruptTrap trap;
  return Search(module, arguments,
                {.type = options.search,
                 .tolerance = options.tolerance.value_or(SearchOptions().tolerance),
                 .compile = compile,
                 .run = MakeRunOptions(options),
                 .progress = std::ref(status),
                 .should_stop = [] { return was_interrupted.load(); },
                 .validation_arguments = second});
}

absl::StatusOr<Diagnosis> DiagnoseWithStatus(const Options& options, const Module& module,
                                             absl::Span<const Literal> arguments,
                                             const CompileOptions& compile) {
  const StatusLine status;
  return Diagnose(module, arguments,
                  {.simulate = options.simulate,
                   .compile = compile,
                   .run = MakeRunOptions(options),
                   .tolerance = options.tolerance,
                   .is_exhaustive = options.exhaustive,
                   .progress = std::ref(status)});
}

}  // namespace

absl::Status PrecisionCommand(const Options& options) {
  HLOJIT_RETURN_IF_ERROR(CheckIsNoInput(options, options.output));
  HLOJIT_RETURN_IF_ERROR(CheckIsNoInput(options, options.html));
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions compile, MakeCompileOptions(options));
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ReadModule(options));
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> arguments, ReadArguments(options, module));
  if (!options.search.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(const MixedModule found,
                            SearchUntilInterrupted(options, module, arguments, compile));
    if (!options.output.empty()) HLOJIT_RETURN_IF_ERROR(WriteModule(options, found.module));
    return WriteFile("-", options.json ? ToJson(found) : ToString(found));
  }
  HLOJIT_ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                          DiagnoseWithStatus(options, module, arguments, compile));
  if (!options.html.empty()) {
    HLOJIT_RETURN_IF_ERROR(WriteFile(options.html, ToHtml(diagnosis, module.source().name)));
  }
  return WriteOutput(options, options.json ? ToJson(diagnosis) : ToString(diagnosis));
}

}  // namespace hlojit::cli
