#pragma once

#include "absl/types/span.h"
#include "hlojit/passes/pass.h"

namespace hlojit {

// The built-in pipeline, in order. A pass may have several rows.
absl::Span<const Pass> CpuPasses();

}  // namespace hlojit
