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
#include "hlojit/runtime/buffer.h"
#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// The caller's memory: dense, row-major, and aligned to its element.
struct ArrayView {
  Shape shape;
  const void* data;
};
struct MutableArrayView {
  Shape shape;
  void* data;
};

// What the pointers point to is the caller's, and has to outlive the calls.
struct RunOptions {
  // 0: as many as `pool` has, or as the process may use. The count changes no result.
  int threads = 0;
  uint64_t seed = 0;                             // For `rng`.
  ThreadPool* pool = nullptr;                    // Null: the process's own.
  const std::atomic<int32_t>* cancel = nullptr;  // Once it is not zero, loops end with Cancelled.
  KernelTime* profile = nullptr;                 // If set, one for each kernel, to add to.
};

struct CompiledProgram;

// An executable with its scratch memory and its threads in hand. It keeps the code alive. One
// thread at a time may Run it; for concurrent calls, prepare one for each thread.
class PreparedCall {
 public:
  // Unless it fails, allocates nothing and takes no lock. It checks the number of buffers, and
  // trusts each to be what an ArrayView of the entry's shape would hold. Results may not overlap
  // arguments, and are unspecified after a failure.
  absl::Status Run(absl::Span<const void* const> arguments, absl::Span<void* const> results);

  int thread_count() const { return options_.threads; }
  int64_t scratch_bytes() const;

 private:
  friend class Executable;
  PreparedCall() = default;

  std::shared_ptr<const CompiledProgram> program_;
  RunOptions options_;  // With the defaults filled in.
  Buffer scratch_;
};

// Machine code for one module. Cheap to copy; threads may Run it concurrently. The code is freed
// with the last copy.
class Executable {
 public:
  explicit Executable(std::shared_ptr<const CompiledProgram> program)
      : program_(std::move(program)) {}

  // Tuples are flattened depth first.
  const std::vector<Shape>& argument_shapes() const;
  const std::vector<Shape>& result_shapes() const;

  // Reads `arguments` and fills `results`, which may not overlap them; the caller owns both.
  // Returns InvalidArgument, having run nothing, unless they have the entry's shapes. The thread's
  // floating-point mode has no effect on the results, and is the same afterwards.
  absl::Status Run(absl::Span<const ArrayView> arguments,
                   absl::Span<const MutableArrayView> results,
                   const RunOptions& options = {}) const;
  // The same, with results that it allocates.
  absl::StatusOr<std::vector<Literal>> Run(absl::Span<const Literal> arguments,
                                           const RunOptions& options = {}) const;

  // For repeated calls. Returns ResourceExhausted if the scratch memory cannot be had.
  absl::StatusOr<PreparedCall> Prepare(const RunOptions& options = {}) const;

  const CompiledProgram& program() const { return *program_; }

 private:
  std::shared_ptr<const CompiledProgram> program_;
};

}  // namespace hlojit
