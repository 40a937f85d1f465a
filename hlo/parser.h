#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Reads and verifies HLO text, or StableHLO in any form. An error gives `file_name`, the line and
// the column.
absl::StatusOr<Module> ParseModule(std::string text, std::string file_name = "<text>");

}  // namespace hlojit
