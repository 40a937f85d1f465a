// A variant of a module may never end, as when a loop's float counter stalls.
#pragma once

#include <chrono>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

// Gives up with DeadlineExceeded after a second and 20 times `usual`. That limit takes the place of
// the options' `cancel`.
absl::StatusOr<std::vector<Literal>> RunPatiently(const Executable& executable,
                                                  absl::Span<const Literal> arguments,
                                                  RunOptions options,
                                                  std::chrono::duration<double> usual);

}  // namespace hlojit
