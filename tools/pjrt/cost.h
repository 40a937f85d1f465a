#pragma once

#include "hlojit/hlo/module.h"

namespace hlojit::pjrt {

// As in XLA, the body of a loop counts once, and every branch counts.
struct Cost {
  double flops = 0;  // Two for a product's multiply-add, and one for any other op's element.
  double bytes_accessed = 0;  // The operands and results of fusions and of library calls.
};

Cost CostOf(const Module& fused);

}  // namespace hlojit::pjrt
