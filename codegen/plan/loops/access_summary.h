// Walks a sweep as the emitter would, without emitting: what does it touch, and at what cost?
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hlojit/codegen/plan/loops/reduction_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/computation.h"

namespace hlojit {

// Whether loading all that lies between the lanes, and shuffling, beats a load for each lane.
bool IsDense(DimSpan lane_offsets);
// Each lane's offset from offset.UniformPart(), if those are constants.
std::optional<DimVector> LaneOffsets(const Index& offset);
bool IsInside(const Point& point, DimSpan dims);

// How an accumulation runs over its taps.
struct ReductionLoopPlan {
  int64_t lanes = 1;  // Above 1, the last tap loop is vectorized, as `order` allows.
  bool is_unrolled = false;
  ReductionOrder order;
};
// `result_lanes` results are computed at once; a vector register holds `register_lanes`.
ReductionLoopPlan PlanReductionLoop(const Instruction& accumulation, int64_t result_lanes,
                                    int64_t register_lanes);

struct Access {
  const Instruction* array;  // A parameter, or a constant.
  Point point;
  Index offset;
  bool is_inside;  // Whether no dimension's index can leave its range.
  double executions;
  bool is_unrolled_tap;  // Its neighbours in memory are loaded too, by the other taps.
};

struct AccessSummary {
  std::vector<Access> loads;
  Point destination;
  Index store;
  std::vector<std::pair<const Instruction*, ReductionLoopPlan>> reductions;
  double compute_cycles = 0;
  double operations = 0;       // Ops executed, counting a vector as one.
  int64_t code_size = 0;       // Ops emitted.
  int64_t gathered_lanes = 0;  // Of those, the loads of single lanes.
  // If vectors began only at multiples of this, no lane's index would need a division at run time.
  int64_t period = 1;
  bool skips_elements = false;  // A load's lanes have gaps between them.
  bool has_light_taps = true;   // Each is one op, which needs no spare registers.
  bool has_long_taps = false;   // Too many to unroll.
  bool has_tap_loop = false;    // One that runs on a vector of results.
};

// `point` holds the variables of the loops around the sweep's step.
AccessSummary SummarizeAccesses(IndexPool& pool, const Sweep& sweep, const Point& point,
                                int64_t register_lanes);

// How many of the sweep's commonest element type a vector register holds.
int64_t RegisterLanes(const Computation& fused, int vector_bytes);

}  // namespace hlojit
