#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/passes/pass.h"

namespace hlojit::engine {

// LoadPlugin, for a host that has loaded the engine privately, as Python and PJRT's hosts do.
absl::StatusOr<std::vector<Pass>> LoadPassPlugin(const std::string& path);

}  // namespace hlojit::engine
