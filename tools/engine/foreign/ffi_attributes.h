#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/tools/engine/foreign/ffi_abi.h"

namespace hlojit::engine::ffi {

// Reads a `backend_config`, which is empty or a dictionary in MLIR's text: `{index = 0 : ui64}`.
// The result owns all that it points to.
absl::StatusOr<std::shared_ptr<const Attributes>> ReadAttributes(absl::string_view config);

}  // namespace hlojit::engine::ffi
