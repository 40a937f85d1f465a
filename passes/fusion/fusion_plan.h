// Decides which values go to memory, and which fusions compute the rest on the way.
#pragma once

#include <vector>

#include "hlojit/hlo/computation.h"

namespace hlojit {

struct PlannedFusion {
  std::vector<Instruction*> outputs;  // Several only if they have the same dimensions.
  std::vector<Instruction*> members;  // The outputs too. A cheap op may be in several fusions.
};

std::vector<PlannedFusion> PlanFusions(const Computation& computation);

}  // namespace hlojit
