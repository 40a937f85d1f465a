#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

inline constexpr absl::string_view kBytecodeMagic = "ML\xEFR";

// Fills `program` from MLIR bytecode of the VHLO dialect. The error has its place.
absl::Status ReadBytecode(absl::string_view bytes, Program& program);

}  // namespace hlojit::stablehlo
