#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

// Those `requested`, or else those that the module's header declares. Returns InvalidArgument for
// an array that does not exist or is named twice, and for a pair of different sizes.
absl::StatusOr<std::vector<Donation>> ChooseDonations(
    const Module& module, const std::optional<std::vector<Donation>>& requested);

}  // namespace hlojit
