#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/runtime/array_view.h"
#include "hlojit/runtime/communicator.h"
#include "hlojit/runtime/pool.h"

namespace hlojit {

// A result that is computed over an argument. Given one buffer for both, a call updates it in
// place. Given two, it first copies the argument to the result, and leaves the argument alone.
struct Donation {
  int argument;  // Both count arrays, with tuples flattened depth first.
  int result;
  bool operator==(const Donation&) const = default;
};

// What the pointers point to is the caller's, and has to outlive the calls.
struct RunOptions {
  // 0: CompileOptions::threads, or else as many as `pool` has, or as the process may use. The count
  // changes no result.
  int threads = 0;
  uint64_t seed = 0;                             // For `rng`.
  ThreadPool* pool = nullptr;                    // Null: the process's own.
  const std::atomic<int32_t>* cancel = nullptr;  // Once it is not zero, loops end with Cancelled.
  // For a module with collectives. A run then ends when every device's has, and fails if any has.
  Communicator* communicator = nullptr;
  // With CompileOptions::pausable_loops, `cancel` only pauses a loop, which then asks this on the
  // calling thread whether to end.
  bool (*should_stop)() = nullptr;
};

// hlojit's own, as is every member that names them.
struct CompiledProgram;
struct CallState;

// An executable with its scratch memory and its threads in hand. It keeps the code alive. One
// thread at a time may Run it; for concurrent calls, prepare one for each thread.
class PreparedCall {
 public:
  explicit PreparedCall(std::unique_ptr<CallState> state);
  PreparedCall(PreparedCall&&) noexcept;
  PreparedCall& operator=(PreparedCall&&) noexcept;
  ~PreparedCall();

  // Executable::Run without the checks: it counts the buffers, and trusts each to be what a view of
  // the entry's shape would hold. Unless it fails or has a communicator, it allocates nothing and
  // takes no lock.
  absl::Status Run(absl::Span<const void* const> arguments, absl::Span<void* const> results);

  int thread_count() const;
  int64_t scratch_bytes() const;
  // After PrepareWithoutScratch: scratch_bytes() bytes, aligned to 64, for the runs that follow.
  void set_scratch(void* memory);

  CallState& state() { return *state_; }

 private:
  std::unique_ptr<CallState> state_;
};

// Machine code for one module. Cheap to copy; threads may Run it concurrently. The code is freed
// with the last copy and the last PreparedCall.
class Executable {
 public:
  explicit Executable(std::shared_ptr<const CompiledProgram> program)
      : program_(std::move(program)) {}

  // Tuples are flattened depth first.
  const std::vector<Shape>& argument_shapes() const;
  const std::vector<Shape>& result_shapes() const;
  // Whether some result's size is known only at run time. The result shapes are then bounds, and
  // end with one more: an s32 array that gets every true dimension of every other result, in order.
  // Each result is dense and row-major at its true size, from the start of its buffer.
  bool has_dynamic_results() const;
  const std::vector<Donation>& donations() const;
  // How many devices have to run it together.
  int device_count() const;
  // Without one, RunOptions::cancel has no effect.
  bool has_loops() const;
  int64_t code_bytes() const;
  int64_t scratch_bytes() const;  // Of a call on one thread.

  // Reads `arguments` and fills `results`; the caller owns both. A result may be the very buffer of
  // the argument that is donated to it, and overlaps nothing else. Returns InvalidArgument, having
  // run nothing, unless that holds and they have the entry's shapes. After any other failure the
  // results are unspecified. The thread's floating-point mode has no effect on the results, and is
  // the same afterwards.
  absl::Status Run(absl::Span<const ArrayView> arguments,
                   absl::Span<const MutableArrayView> results,
                   const RunOptions& options = {}) const;
  // The same, with results that it allocates. They have their true sizes, and no array of sizes
  // follows them.
  absl::StatusOr<std::vector<Literal>> Run(absl::Span<const Literal> arguments,
                                           const RunOptions& options = {}) const;

  // For repeated calls. Returns ResourceExhausted if the scratch memory cannot be had.
  absl::StatusOr<PreparedCall> Prepare(const RunOptions& options = {}) const;
  // The same for a host that lends the scratch memory, so that many executables can share it.
  absl::StatusOr<PreparedCall> PrepareWithoutScratch(const RunOptions& options = {}) const;

  const CompiledProgram& program() const { return *program_; }

 private:
  std::shared_ptr<const CompiledProgram> program_;
};

}  // namespace hlojit
