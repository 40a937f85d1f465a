#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// A fork-join pool whose caller works too. Workers start when they are first needed, spin for a
// while after each task, and then sleep.
//
// Task i goes to thread i, so that a loop's kernels find their rows in that core's cache, unless
// the caller gets to it first. Tasks run in the caller's floating-point mode and must not throw.
// Any thread may call Run; while the pool is in use, further calls run on their own thread.
class ForkJoinPool final : public ThreadPool {
 public:
  explicit ForkJoinPool(int thread_count);
  ~ForkJoinPool() override;

  int thread_count() const override { return thread_count_.load(std::memory_order_relaxed); }
  void Run(int count, void (*task)(void* state, int i), void* state) override;

  // Raises thread_count() to at least `count` and starts that many threads, so that a Run of so
  // many tasks allocates nothing.
  void Reserve(int count);

 private:
  struct Job;
  class Worker;

  // Returns how many of the `wanted` workers exist; the system may refuse a thread.
  int StartWorkers(int wanted);

  std::atomic<int> thread_count_;
  std::atomic<bool> in_use_ = false;  // Guards workers_.
  std::vector<std::unique_ptr<Worker>> workers_;
};

// A pool that a C host supplies.
class CallbackPool final : public ThreadPool {
 public:
  using ParallelFor = void (*)(void* pool, int count, void (*task)(void*, int), void* state);

  CallbackPool(ParallelFor parallel_for, void* pool, int thread_count)
      : parallel_for_(parallel_for), pool_(pool), thread_count_(thread_count) {}

  int thread_count() const override { return thread_count_; }
  void Run(int count, void (*task)(void*, int), void* state) override {
    parallel_for_(pool_, count, task, state);
  }

 private:
  ParallelFor parallel_for_;
  void* pool_;
  int thread_count_;
};

// The process's pool, which begins with a thread_count() of DefaultThreadCount(). The child of a
// fork starts workers of its own.
ForkJoinPool& DefaultThreadPool();

// The processors that this process may use, by its affinity and its cgroup's quota, as they were
// at the first call.
int DefaultThreadCount();

}  // namespace hlojit
