#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/codegen/link/compile_inputs.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/runtime/compiled_program.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

// A program before it is linked. It holds no address, so it can go from one process to another.
struct ProgramImage {
  Target target;
  std::vector<std::string> objects;
  // With no objects, the functions of a program that only launches its kernels in order.
  std::vector<std::string> routines;
  Literal data;  // A u8 array.
  CompileInputs inputs;
};

// Links `image` into this process, as the code of `program`.
absl::StatusOr<Executable> Link(ProgramImage image, CompiledProgram program,
                                const CompileOptions& options);

// Differs between any two builds of the library that may make or read different images.
std::string BuildName();

}  // namespace hlojit
