// Decides which values go to memory, and which fusions compute the rest on the way.
#pragma once

#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

struct PlannedFusion {
  std::vector<Instruction*> outputs;  // Several only if they have the same dimensions.
  std::vector<Instruction*> members;  // The outputs too. A cheap op may be in several fusions.
};

struct FusionPlan {
  std::vector<PlannedFusion> fusions;
  // By the id of each output: why it is not computed inside its users instead.
  std::vector<absl::string_view> why_stored;
};

FusionPlan PlanFusions(const Computation& computation);

}  // namespace hlojit
