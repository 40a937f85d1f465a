// An executable as bytes, to run later without compiling. They hold machine code, so load only
// what you would trust as a shared library: the checksum is against damage, not against forgery.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

// Threads may save an executable while others run it.
absl::StatusOr<std::string> SaveExecutable(const Executable& executable);

// Keeps no reference to `bytes`. Having linked nothing, returns DataLoss if they are damaged or no
// saved executable, FailedPrecondition if another build of hlojit saved them, and InvalidArgument
// if this processor lacks instructions that the code may use. Of `options`, it reads those that
// leave the code as it is: the thread count and the custom calls.
absl::StatusOr<Executable> LoadExecutable(absl::string_view bytes,
                                          const CompileOptions& options = {});

}  // namespace hlojit
