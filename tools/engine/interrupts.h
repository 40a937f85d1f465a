// Lets the host stop a loop, as Python does on Ctrl-C. Python runs a signal's handler only between
// bytecodes, and only on its main thread, so a run on that thread has to pause now and then to ask.
#pragma once

#include <chrono>

#include "hlojit/runtime/executable.h"

namespace hlojit::engine {

// A pause waits for Python's GIL, which a busy thread gives up only after 5 ms.
inline constexpr std::chrono::milliseconds kInterruptInterval(100);

// `check` says whether the run is to stop. It is called only on the process's first thread.
void SetInterruptCheck(bool (*check)());
bool HasInterruptCheck();

// Whether there is a check, and this is the thread for it.
bool CanBeInterrupted();
// Runs the check. Only if CanBeInterrupted().
bool IsInterrupted();

// While one lives, the pausable loops that this thread runs with `options` ask at intervals, if
// they CanBeInterrupted(). The run then ends with Cancelled.
class InterruptPolling {
 public:
  explicit InterruptPolling(RunOptions& options);
  ~InterruptPolling();
  InterruptPolling(const InterruptPolling&) = delete;
  InterruptPolling& operator=(const InterruptPolling&) = delete;

 private:
  const bool is_on_;
};

}  // namespace hlojit::engine
