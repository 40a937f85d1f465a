#include "hlojit/tools/python/native/interrupt.h"

#include <unistd.h>

#include <thread>

#include "hlojit/tools/python/native/python.h"

namespace hlojit::python {
namespace {

std::atomic<std::atomic<int32_t>*> armed_flag = nullptr;
std::atomic<int> running_handlers = 0;

void OnInterrupt(int signal) {
  ++running_handlers;
  PyErr_SetInterruptEx(signal);  // What Python's own handler does.
  if (std::atomic<int32_t>* flag = armed_flag) *flag = 1;
  --running_handlers;
}

bool OnMainThread() {
  thread_local const bool is_main = gettid() == getpid();
  return is_main;
}

}  // namespace

CancelOnInterrupt::CancelOnInterrupt(std::atomic<int32_t>& cancel) {
  cancel = 0;
  if (!OnMainThread() || armed_flag != nullptr) return;
  armed_ = true;
  armed_flag = &cancel;
  struct sigaction action = {};
  action.sa_handler = OnInterrupt;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGINT, &action, &previous_);
  if (previous_.sa_handler == SIG_DFL || previous_.sa_handler == SIG_IGN) {
    sigaction(SIGINT, &previous_, nullptr);  // Python was told to keep out of it.
  }
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (!armed_) return;
  sigaction(SIGINT, &previous_, nullptr);
  armed_flag = nullptr;
  // The handler may be on another thread, with the flag in hand.
  while (running_handlers != 0) std::this_thread::yield();
}

}  // namespace hlojit::python
