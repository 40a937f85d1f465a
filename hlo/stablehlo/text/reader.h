#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

// Whether the text begins as MLIR does, and HLO never.
bool IsMlirText(absl::string_view text);

// Fills `program` from MLIR text, in which each op may be pretty or generic. The error has its
// place.
absl::Status ReadText(absl::string_view text, Program& program);

}  // namespace hlojit::stablehlo
