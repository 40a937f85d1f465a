#pragma once

#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace hlojit {

using Lines = absl::Span<const absl::string_view>;

// Keep so many old lines, then drop so many, then put in new ones.
struct Hunk {
  size_t kept = 0;
  size_t removed = 0;
  Lines added;  // A part of `after`.
};

// Hunks that turn all of `before` into `after`, found in n log n time. They are the fewest changes
// if no line repeats, which in HLO few do.
std::vector<Hunk> Diff(Lines before, Lines after);

}  // namespace hlojit
