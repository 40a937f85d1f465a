#include "hlojit/tools/lab/runner.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

namespace hlojit {

Runner::Runner(const Module& module, CompileOptions compile, const RunOptions& run)
    : effects_(module, compile.custom_calls), compile_(std::move(compile)), run_(run) {
  compile_.custom_calls = effects_.calls();
  compile_.donations.emplace();
}

absl::StatusOr<std::vector<Literal>> Runner::Run(const Executable& executable,
                                                 absl::Span<const Literal> arguments) {
  const auto start = std::chrono::steady_clock::now();
  absl::StatusOr<std::vector<Literal>> results = executable.Run(arguments, run_);
  longest_run_ = std::max(longest_run_, std::chrono::steady_clock::now() - start);
  effects_.Rewind();
  return results;
}

absl::StatusOr<std::vector<Literal>> Runner::RunVariant(const Executable& executable,
                                                        absl::Span<const Literal> arguments) {
  std::atomic<int32_t> cancel = 0;
  std::promise<void> finished;
  const auto patience = 20 * longest_run_ + std::chrono::seconds(1);
  const auto watchdog = std::async(std::launch::async, [&, end = finished.get_future()] {
    cancel = end.wait_for(patience) == std::future_status::timeout;
  });
  RunOptions options = run_;
  options.cancel = &cancel;
  options.should_stop = nullptr;
  absl::StatusOr<std::vector<Literal>> results = executable.Run(arguments, options);
  finished.set_value();
  watchdog.wait();
  effects_.Rewind();
  if (cancel != 0 && !results.ok()) return absl::DeadlineExceededError("the run does not end");
  return results;
}

}  // namespace hlojit
