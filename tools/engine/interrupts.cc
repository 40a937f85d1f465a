// A loop tests one flag on each trip, and has no time for more. So a thread of ours sets that flag
// at intervals. Hooking the signals themselves would cost system calls on every call, for each.
#include "hlojit/tools/engine/interrupts.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "hlojit/runtime/routines/float_mode.h"

namespace hlojit::engine {
namespace {

std::atomic<bool (*)()> interrupt_check = nullptr;
std::atomic<int32_t> is_due = 0;
std::atomic<int32_t> runs = 0;  // More than one if a handler or a callback starts another.
bool has_timer = false;         // Only the first thread uses it.

[[noreturn]] void KeepTime() {
  while (true) {
    runs.wait(0);
    std::this_thread::sleep_for(kInterruptInterval);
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

}  // namespace

void SetInterruptCheck(bool (*check)()) { interrupt_check = check; }

bool HasInterruptCheck() { return interrupt_check != nullptr; }

bool CanBeInterrupted() { return HasInterruptCheck() && gettid() == getpid(); }

bool IsInterrupted() {
  is_due = 0;
  const ScopedFloatMode mode(kExactFloatMode);
  return interrupt_check.load()();
}

InterruptPolling::InterruptPolling(RunOptions& options) : is_on_(CanBeInterrupted()) {
  if (!is_on_) return;
  options.cancel = &is_due;
  options.should_stop = IsInterrupted;
  StartTimer();
  ++runs;
  runs.notify_one();
}

InterruptPolling::~InterruptPolling() {
  if (is_on_) --runs;
}

}  // namespace hlojit::engine
