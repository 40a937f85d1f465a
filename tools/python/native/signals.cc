// A loop tests one flag on each trip, and has no time for more. So a thread of ours sets that flag
// at intervals. Hooking the signals themselves would cost system calls on every call, for each.
#include "hlojit/tools/python/native/python.h"
// Python's header has to come first.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "hlojit/runtime/routines/float_mode.h"
#include "hlojit/tools/python/native/signals.h"

namespace hlojit::python {
namespace {

// A pause waits for the GIL, which a busy thread gives up only after 5 ms.
constexpr std::chrono::milliseconds kInterval(100);

std::atomic<int32_t> is_due = 0;
std::atomic<int32_t> runs = 0;  // More than one if a handler starts another.
bool has_timer = false;         // The GIL guards it.

[[noreturn]] void KeepTime() {
  while (true) {
    runs.wait(0);
    std::this_thread::sleep_for(kInterval);
    is_due = 1;
  }
}

void StartTimer() {
  if (has_timer) return;
  // A forked child has none of its parent's threads.
  [[maybe_unused]] static const int at_fork = pthread_atfork({}, {}, [] { has_timer = false; });
  std::thread(KeepTime).detach();
  has_timer = true;
}

bool HandlerRaises() {
  is_due = 0;
  const ScopedFloatMode mode(kExactFloatMode);
  const PyGILState_STATE gil = PyGILState_Ensure();
  const bool raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  PyGILState_Release(gil);
  return raised;
}

}  // namespace

SignalPolling::SignalPolling(RunOptions& options) : is_on_(gettid() == getpid()) {
  options.cancel = is_on_ ? &is_due : nullptr;
  options.should_stop = HandlerRaises;
  if (!is_on_) return;
  StartTimer();
  ++runs;
  runs.notify_one();
}

SignalPolling::~SignalPolling() {
  if (is_on_) --runs;
}

}  // namespace hlojit::python
