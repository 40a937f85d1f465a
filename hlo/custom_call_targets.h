// The custom-call targets that both the passes and the runtime have to know.
#pragma once

#include "absl/strings/string_view.h"

namespace hlojit {

// () -> u64[]: the seed of the run.
inline constexpr absl::string_view kSeedTarget = "hlojit.seed";

// (keys..., arrays...) -> (arrays...), with each row in the stable, ascending order of the keys.
// Those are unsigned, and the first counts most.
inline constexpr absl::string_view kSortByKeysTarget = "hlojit.sort_by_keys";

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
