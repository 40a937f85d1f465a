// Between the C API's structs and the C++ API's.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/c_api.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/runtime/executable.h"

struct hlojit_frame {
  const hlojit::CustomCall& call;
};

namespace hlojit::c {

// It points into `shape`.
hlojit_shape ToC(const Shape& shape);
absl::StatusOr<Shape> FromC(hlojit_shape shape);

struct CompileSettings {
  std::string name;
  CompileOptions options;
  std::vector<Shape> argument_shapes;
};
absl::StatusOr<CompileSettings> FromC(const hlojit_compile_options* given);

struct RunSettings {
  std::unique_ptr<ThreadPool> pool;  // What `options` points to.
  RunOptions options;
};
absl::StatusOr<RunSettings> FromC(const hlojit_run_options* given);

}  // namespace hlojit::c
