#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Reads and verifies a serialized HloModuleProto or HloProto, or StableHLO in any form.
absl::StatusOr<Module> ParseModuleProto(absl::string_view bytes, std::string file_name = "<proto>");

// A serialized HloModuleProto. Fails if a constant was elided, or past protobuf's 2 GiB.
absl::StatusOr<std::string> SerializeModuleProto(const Module& module);

}  // namespace hlojit
