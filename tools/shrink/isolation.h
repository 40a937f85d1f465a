// Checks that may crash or never end run in a process of their own.
#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"

namespace hlojit {

// What `check` returns in a forked child; Aborted if it crashes, Internal if it throws, and
// DeadlineExceeded after `seconds`. The calling process must have no other threads.
absl::Status RunIsolated(const std::function<absl::Status()>& check, int seconds);

// Runs a shell command with `argument` appended, and its output discarded. FailedPrecondition if it
// exits with other than zero, and NotFound if the shell cannot run it.
absl::Status RunScript(const std::string& command, const std::string& argument);

}  // namespace hlojit
