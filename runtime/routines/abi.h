// The contract between compiled code and the routines that it calls.
#pragma once

#include <atomic>
#include <cstdint>

namespace hlojit {

// Runs work on several threads. A host may supply its own.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;
  // The most calls that can run at once, the caller's included.
  virtual int thread_count() const = 0;
  // Calls task(state, i) once for each i below `count`, on any threads and in any order, and
  // returns when all have. No call waits for another, so a busy pool may make them one after the
  // other.
  virtual void Run(int count, void (*task)(void* state, int i), void* state) = 0;
};

enum class RunStatus : int32_t { kOk = 0, kCancelled, kFailed };

struct KernelTime {
  int64_t launches = 0;
  int64_t nanoseconds = 0;
};

// What one call of a program needs besides its buffers.
struct RunContext {
  const std::atomic<int32_t>* cancel = nullptr;  // Loops stop once it is not zero.
  ThreadPool* pool = nullptr;
  int32_t thread_count = 1;  // The scratch memory has this many workspaces.
  uint64_t seed = 0;
  KernelTime* profile = nullptr;               // If set, one for each kernel.
  std::atomic<const char*> failure = nullptr;  // Static text, set by a routine that fails.
};

// A program. Buffers are dense and row-major, with tuples flattened depth first.
using EntryFunction = RunStatus (*)(const void* const* arguments, void* const* results,
                                    void* scratch, RunContext* context);

struct StageEnvironment {
  const void* params;  // A routine's constant description of its work, aligned to 64.
  void* workspace;     // Private to this call, aligned to 64.
  RunContext* context;
};

// A stage, generated or from the library, computes rows [begin, end) of its results. Calls for
// different rows may run at once, and how the rows are divided changes no bit.
using StageFunction = void (*)(void* const* buffers, int64_t begin, int64_t end,
                               const StageEnvironment* environment);

}  // namespace hlojit
