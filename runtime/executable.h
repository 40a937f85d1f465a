#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/shape.h"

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

struct RunOptions {
  int threads = 0;    // 0: as many as the process may use. The count changes no result.
  uint64_t seed = 0;  // For `rng`.
};

struct CompiledProgram;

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
  // Returns InvalidArgument, having run nothing, unless they have the entry's shapes.
  absl::Status Run(absl::Span<const ArrayView> arguments,
                   absl::Span<const MutableArrayView> results,
                   const RunOptions& options = {}) const;
  // The same, with results that it allocates.
  absl::StatusOr<std::vector<Literal>> Run(absl::Span<const Literal> arguments,
                                           const RunOptions& options = {}) const;

  const CompiledProgram& program() const { return *program_; }

 private:
  std::shared_ptr<const CompiledProgram> program_;
};

}  // namespace hlojit
