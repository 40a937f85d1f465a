#include "hlojit/tools/shrink/faults.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "hlojit/tools/shrink/isolation.h"
#include "hlojit/tools/shrink/shrink.h"

namespace hlojit {

std::optional<Fault> ShrinkFirstFault(const Module& module, absl::Span<const ModuleCheck> checks,
                                      int seconds_per_check) {
  for (const ModuleCheck& check : checks) {
    const auto start = std::chrono::steady_clock::now();
    absl::Status error = RunIsolated([&] { return check(module); }, seconds_per_check);
    if (error.ok()) continue;
    // A smaller module that takes far longer has been given an endless loop.
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const int seconds = std::min(seconds_per_check, 2 + static_cast<int>(5 * taken.count()));
    Module shrunk = Shrink(module, [&](const Module& candidate) {
      const absl::Status status = RunIsolated([&] { return check(candidate); }, seconds);
      if (status.code() != error.code()) return false;
      error = status;
      return true;
    });
    return Fault{std::move(shrunk), error};
  }
  return std::nullopt;
}

}  // namespace hlojit
