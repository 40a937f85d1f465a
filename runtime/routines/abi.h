// The contract between compiled code and the routines that it calls.
#pragma once

#include <atomic>
#include <cstdint>

#include "hlojit/runtime/pool.h"

namespace hlojit {

class Communicator;

// Runs the custom calls that the host implements.
class HostCaller {
 public:
  virtual ~HostCaller() = default;
  // `buffers` are the operands and then the results. Returns whether the call succeeded.
  virtual bool Call(int64_t site, void* const* buffers) noexcept = 0;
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
  HostCaller* host = nullptr;
  Communicator* communicator = nullptr;
  // If set, `cancel` only pauses a loop, and this decides on the calling thread whether it goes on.
  bool (*should_stop)() = nullptr;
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
