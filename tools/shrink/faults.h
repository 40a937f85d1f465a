#pragma once

#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Returns an error if a module shows a fault. It may also crash, throw or never end.
using ModuleCheck = std::function<absl::Status(const Module&)>;

struct Fault {
  Module module;
  absl::Status error;  // What the check says of that module.
};

// Takes the first check that fails on `module`, and shrinks the module while that check fails in
// the same way: by a mismatch, say, and not by a crash. Nothing if every check passes. Checks run
// in forked processes, so the caller must have no other threads.
std::optional<Fault> ShrinkFirstFault(const Module& module, absl::Span<const ModuleCheck> checks,
                                      int seconds_per_check);

}  // namespace hlojit
