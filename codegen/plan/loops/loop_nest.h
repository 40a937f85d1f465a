// Chooses the loops of a sweep: which are vectorized, unrolled, and divided among threads.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hlojit/hlo/analysis/machine_model.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/computation.h"

namespace hlojit {

// Runs over the domain's dimensions [first_dim, end_dim) as if they were one.
struct NestLoop {
  int64_t first_dim = 0;
  int64_t end_dim = 0;
  int64_t extent = 1;
  int64_t lanes = 1;
  // The copies run side by side in the innermost loop, so their loads and stores can combine.
  int64_t unroll = 1;
  bool is_tile = false;  // The copies are neighbours in an operand that is read transposed.
  // Every step begins at a multiple of step(), and what is left over gets a body of its own.
  // Otherwise the last step moves back, to end with the loop.
  bool has_tail = false;

  // So many steps of a scalar loop make one vector of results. Its reductions still run along one
  // row after the other, but share the joining of their lanes, and what comes after it.
  int64_t batch = 1;

  int64_t step() const { return lanes * unroll * batch; }
};

// Threads own rows by their numbers modulo this, since indices often crowd into one end of a table.
inline constexpr int64_t kRowClasses = 64;

struct LoopNest {
  std::vector<NestLoop> loops;
  int parallel = -1;  // The loop that a call runs only a range of, if any.
  // A scatter's updates may collide, so threads cannot share those out. Each can own some of
  // the result's rows instead: it goes through all the indices, and inside this loop skips the
  // updates that land elsewhere.
  int row_filter = -1;
  int64_t register_lanes = 1;
  double cycles = 0;
  bool is_straight_line = false;
  int64_t code_size = 0;  // In ops emitted, each as wide as a register.
};

// The choice depends on the shapes and the target alone, so no result depends on the thread count.
// `machine` decides only which loop is the parallel one.
LoopNest PlanLoops(const Sweep& sweep, int vector_bytes, const MachineModel& machine);
// A nest that is unrolled completely, if the sweep is small enough for one.
std::optional<LoopNest> PlanStraightLine(const Sweep& sweep, int vector_bytes);

// Sets the dimensions of `point` that `loop` covers, for its iteration `position`.
void PlaceInLoop(IndexPool& pool, const NestLoop& loop, DimSpan domain, const Index& position,
                 Point& point);

// Whether `offset` advances by one element with each of a tile's copies, and far with each lane.
// `tile` is the variable whose `factor`-fold is the tile's first position.
bool IsTransposedRead(const Index& offset, const Atom* tile, int64_t factor);

// The length of the array's rows, if they are short and each lane reads the same column of another.
// Loading a few columns of those rows and turning them costs no more than loading one lane by lane.
// Terms with the factor 1 count as part of the column.
std::optional<int64_t> ShortRowOf(const Index& offset, int64_t array_size);

}  // namespace hlojit
