#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/tools/cli/options.h"

namespace hlojit::cli {

// Whether `text` is a value of --shape: `8x4` or `NAME=8x4`.
bool IsShapeFlag(const std::string& text);

// What StableHlo::ToModule needs: the shapes that --shape gives, or else those of the inputs.
absl::StatusOr<std::vector<Shape>> ArgumentShapes(const Options& options, const StableHlo& module);

}  // namespace hlojit::cli
