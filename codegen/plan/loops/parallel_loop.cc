#include "hlojit/codegen/plan/loops/parallel_loop.h"

#include <algorithm>

namespace hlojit {
namespace {

// Whether different iterations of `loop` write different elements.
bool IsIndependent(const Sweep& sweep, const NestLoop& loop) {
  if (sweep.kind != SweepKind::kScatter) return true;
  IndexPool pool;
  Point point;
  for (int64_t size : sweep.domain) {
    point.push_back(pool.Variable(size, {.loops = std::ssize(point) == loop.first_dim ? 1U : 2U}));
  }
  const Index& own = point[loop.first_dim];
  return std::ranges::any_of(StepAt(pool, sweep, point).destination, [&](const Index& i) {
    return i.FactorOf(own.terms()[0].atom) == 1 && (i - own).dependence().loops == 0;
  });
}

// The outermost loop that has enough trips, or else the one with the most.
void ChooseParallelLoop(const Sweep& sweep, const MachineModel& machine, LoopNest& nest) {
  int64_t most_trips = 0;
  for (int i = 0; i < std::ssize(nest.loops); ++i) {
    const NestLoop& loop = nest.loops[i];
    const int64_t trips = loop.extent / loop.step();
    if (trips > most_trips && IsIndependent(sweep, loop)) {
      nest.parallel = i;
      most_trips = trips;
      if (trips >= machine.many_blocks || nest.cycles < machine.parallel_loop_cycles) return;
    }
    // Threads that shared a loop inside the vectors would each repeat what comes ahead of it.
    if (loop.lanes > 1 && most_trips > 1) return;
  }
}

void ConsiderRowFilter(const Sweep& sweep, const MachineModel& machine, LoopNest& nest) {
  const IndexedWindows& windows = sweep.root->attrs<ScatterAttrs>().windows;
  const auto is_window = [&](const NestLoop& loop) {
    return std::ranges::count(windows.window_dims, loop.first_dim) > 0;
  };
  const auto first_window = std::ranges::find_if(nest.loops, is_window);
  const bool each_lands_in_one_row = first_window != nest.loops.begin() &&
                                     std::all_of(first_window, nest.loops.end(), is_window) &&
                                     std::ranges::count(windows.collapsed_dims, 0) > 0;
  if (!each_lands_in_one_row) return;
  if (nest.parallel >= 0) {
    const NestLoop& shared = nest.loops[nest.parallel];
    if (!is_window(shared) || shared.extent >= 2 * machine.min_columns_per_thread) return;
  }
  const int filtered = static_cast<int>(first_window - nest.loops.begin()) - 1;
  const int64_t updates = Product(DimSpan(sweep.domain).first(nest.loops[filtered].end_dim));
  if (nest.cycles < machine.min_filtered_update_cycles * static_cast<double>(updates)) return;
  nest.parallel = -1;
  nest.row_filter = filtered;
}

}  // namespace

void ShareAmongThreads(const Sweep& sweep, const MachineModel& machine, LoopNest& nest) {
  ChooseParallelLoop(sweep, machine, nest);
  if (sweep.kind == SweepKind::kScatter) ConsiderRowFilter(sweep, machine, nest);
}

}  // namespace hlojit
