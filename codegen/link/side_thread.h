#pragma once

#include <pthread.h>

#include <functional>
#include <memory>

namespace hlojit {

// A thread that starts at once. Linux often queues a new thread behind the one that made it, until
// the next timer tick, and that is as long as a small compilation takes. So this one is barred from
// its maker's processor until it calls RunAnywhere.
class SideThread {
 public:
  // Null if the system refuses. `body` must not throw, and inherits the floating-point mode.
  static std::unique_ptr<SideThread> Start(std::function<void(SideThread&)> body);
  ~SideThread();  // Waits for the body to end.

  void RunAnywhere() const;

 private:
  SideThread() = default;

  std::function<void(SideThread&)> body_;
  cpu_set_t allowed_ = {};
  pthread_t thread_ = {};
  bool is_started_ = false;
};

}  // namespace hlojit
