#pragma once

namespace hlojit {

// Runs work on several threads. A host may supply its own, and several threads may then call it at
// once if they run executables at once.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;
  // The most calls that can run at once, the caller's included.
  virtual int thread_count() const = 0;
  // Calls task(state, i) once for each i below `count`, on any threads and in any order, and
  // returns when all have. No call waits for another, so a busy pool may make them one after the
  // other. Tasks do not throw, and Run must not.
  virtual void Run(int count, void (*task)(void* state, int i), void* state) = 0;
};

}  // namespace hlojit
