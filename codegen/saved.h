// An executable as bytes: its machine code, and the module and options that it was compiled from.
// Load only what you would trust as a shared library: the checksum is against damage, not forgery.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

// Threads may save an executable while others run it.
absl::StatusOr<std::string> SaveExecutable(const Executable& executable);

// Keeps no reference to `bytes`. If another build saved them, or this processor lacks instructions
// that their code may use, their module is compiled again, and that can fail as Compile does.
// Returns DataLoss if they are damaged or no saved executable. Of `options`, it reads the thread
// count, the custom calls and `pausable_loops`; and for compiling again the cache, and the extra
// passes that were used.
absl::StatusOr<Executable> LoadExecutable(absl::string_view bytes,
                                          const CompileOptions& options = {});

}  // namespace hlojit
