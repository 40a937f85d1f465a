// The custom-call targets that both the passes and the runtime have to know.
#pragma once

#include "absl/strings/string_view.h"

namespace hlojit {

// () -> u64[]: the seed of the run.
inline constexpr absl::string_view kSeedTarget = "hlojit.seed";

// XLA's spelling of `topk`, with k taken from the result's shape.
inline constexpr absl::string_view kTopKTarget = "TopK";

// These annotate their operand and return it.
inline constexpr absl::string_view kIdentityTargets[] = {
    "Sharding",
    "LayoutConstraint",
    "annotate_device_placement",
    "xla.sdy.FuncResultSharding",
};

}  // namespace hlojit
