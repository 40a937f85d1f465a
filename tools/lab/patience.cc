#include "hlojit/tools/lab/patience.h"

#include <atomic>
#include <future>

namespace hlojit {

absl::StatusOr<std::vector<Literal>> RunPatiently(const Executable& executable,
                                                  absl::Span<const Literal> arguments,
                                                  RunOptions options,
                                                  std::chrono::duration<double> usual) {
  std::atomic<int32_t> cancel = 0;
  std::promise<void> finished;
  const auto watchdog = std::async(std::launch::async, [&, end = finished.get_future()] {
    cancel = end.wait_for(20 * usual + std::chrono::seconds(1)) == std::future_status::timeout;
  });
  options.cancel = &cancel;
  options.should_stop = nullptr;
  absl::StatusOr<std::vector<Literal>> results = executable.Run(arguments, options);
  finished.set_value();
  watchdog.wait();
  if (cancel != 0 && !results.ok()) return absl::DeadlineExceededError("the run does not end");
  return results;
}

}  // namespace hlojit
