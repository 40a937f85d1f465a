// What jax.export's serialize() writes: a flatbuffer around a module's bytecode.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/shape.h"

namespace hlojit::stablehlo {

struct JaxExport {
  absl::string_view bytecode;
  std::vector<absl::string_view> platforms;
  // All the leaves of the function's arguments. A symbolic size is kUnknownSize.
  std::vector<Shape> arguments;
  // The positions of those that the module takes. The others are unused.
  std::vector<int> kept;
};

// The format has no mark, so this looks for a first table with the right fields.
bool IsJaxExport(absl::string_view bytes);
// The result points into `bytes`. The error has no place yet.
absl::StatusOr<JaxExport> ReadJaxExport(absl::string_view bytes);

}  // namespace hlojit::stablehlo
