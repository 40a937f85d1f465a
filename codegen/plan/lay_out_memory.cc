// Gives each temporary buffer its place. Steps are numbered in order, and a buffer is alive from
// the first that touches it to the last:
//
//   step 0: a = f(x)     a lives in steps 0 to 1, at arena[0:4096]
//   step 1: b = g(a)     b lives in steps 1 to 2, at arena[4096:8192]
//   step 2: c = h(b)     c takes the gap that a has left
//
// Two kinds stay out of the arena. A small buffer that no kernel sees goes on the stack, where LLVM
// can keep it in registers. One that only passes between the stages of a kernel goes in the
// thread's workspace, and needs room for one block of rows. So the size of each kernel's blocks is
// chosen here too.
#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "hlojit/codegen/plan/planning.h"

namespace hlojit {
namespace {

using Location = PlannedBuffer::Location;

constexpr int64_t kAlignment = 64;
constexpr int64_t kMaxStackBytes = kSmallArray * 8;

int64_t Aligned(int64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

struct Lifetime {
  BufferId id;
  int64_t bytes;
  int first;
  int last;
};

// Best fit, in the order of first use. Returns the size of the whole.
int64_t AssignOffsets(Program& program, std::vector<Lifetime> lifetimes) {
  std::ranges::sort(lifetimes, {},
                    [](const Lifetime& l) { return std::tuple(l.first, -l.bytes, l.id); });
  std::map<int64_t, int64_t> gap_at;           // Offset to size.
  std::set<std::pair<int64_t, int64_t>> gaps;  // Size and offset.
  std::multimap<int, const Lifetime*> by_death;
  int64_t top = 0;
  int64_t peak = 0;
  const auto take_gap = [&](auto gap) {
    const auto [offset, size] = *gap;
    gaps.erase({size, offset});
    gap_at.erase(gap);
    return size;
  };
  const auto release = [&](int64_t offset, int64_t size) {
    if (const auto after = gap_at.find(offset + size); after != gap_at.end()) {
      size += take_gap(after);
    }
    if (auto before = gap_at.lower_bound(offset); before != gap_at.begin()) {
      if (--before; before->first + before->second == offset) {
        offset = before->first;
        size += take_gap(before);
      }
    }
    if (offset + size == top) {
      top = offset;
    } else if (size > 0) {
      gap_at[offset] = size;
      gaps.emplace(size, offset);
    }
  };
  for (const Lifetime& lifetime : lifetimes) {
    for (; !by_death.empty() && by_death.begin()->first < lifetime.first;
         by_death.erase(by_death.begin())) {
      const Lifetime& dead = *by_death.begin()->second;
      release(program.buffers[dead.id].offset, Aligned(dead.bytes));
    }
    const int64_t size = Aligned(lifetime.bytes);
    int64_t& offset = program.buffers[lifetime.id].offset;
    if (size == 0) continue;
    if (const auto fit = gaps.lower_bound({size, 0}); fit != gaps.end()) {
      offset = fit->second;
      const int64_t spare = take_gap(gap_at.find(offset)) - size;
      release(offset + size, spare);
    } else {
      offset = std::exchange(top, top + size);
      peak = std::max(peak, top);
    }
    by_death.emplace(lifetime.last, &lifetime);
  }
  return peak;
}

class MemoryPlanner {
 public:
  MemoryPlanner(Program& program, const MachineModel& machine)
      : program_(program), machine_(machine), uses_(program.buffers.size()) {}

  void Run() {
    Visit(program_.main, machine_.thread_nanoseconds);
    JoinSwappedLifetimes();
    for (const Launch& launch : launches_) LayOutKernel(*launch.kernel, launch.thread_nanoseconds);
    std::vector<Lifetime> lifetimes;
    int stack_buffers = 0;
    for (BufferId id = 0; id < std::ssize(uses_); ++id) {
      PlannedBuffer& buffer = program_.buffers[id];
      if (buffer.location != Location::kArena || uses_[id].first < 0) continue;
      if (buffer.bytes <= kMaxStackBytes && !uses_[id].is_launched) {
        buffer.location = Location::kStack;
        buffer.index = stack_buffers++;
      } else {
        lifetimes.push_back({id, buffer.bytes, uses_[id].first, uses_[id].last});
      }
    }
    program_.arena_bytes = AssignOffsets(program_, std::move(lifetimes));
    FormWorkspaceTiers();
  }

 private:
  struct Launch {
    Kernel* kernel;
    double thread_nanoseconds;
  };
  struct Uses {
    int first = -1;
    int last = -1;
    bool is_launched = false;
  };

  void Touch(absl::Span<const BufferId> ids, bool is_launched = false) {
    for (BufferId id : ids) {
      Uses& uses = uses_[program_.Find(id)];
      if (uses.first < 0) uses.first = now_;
      uses.last = now_;
      uses.is_launched |= is_launched;
    }
  }

  // What a loop or a branch reads and writes stays alive throughout it.
  void Visit(Block& block, double thread_nanoseconds) {
    for (Step& step : block.steps) {
      auto* kernel = std::get_if<Kernel>(&step.action);
      const bool is_launched = kernel != nullptr && !kernel->is_inline;
      if (is_launched) launches_.push_back({kernel, thread_nanoseconds});
      if (const auto* swap = std::get_if<Swap>(&step.action)) swaps_.push_back(*swap);
      const auto touch = [&] {
        Touch(step.reads, is_launched);
        Touch(step.writes, is_launched);
        ++now_;
      };
      touch();
      const std::vector<Block*> inner = BlocksIn(step);
      const bool is_loop = std::holds_alternative<WhileLoop>(step.action);
      for (Block* nested : inner) {
        Visit(*nested, is_loop ? machine_.loop_thread_nanoseconds : thread_nanoseconds);
      }
      if (!inner.empty()) touch();
    }
    Touch(block.results);
    ++now_;
  }

  // Buffers that trade memory each need theirs for as long as any of them lives.
  void JoinSwappedLifetimes() {
    for (bool changed = true; std::exchange(changed, false);) {
      for (const Swap& swap : swaps_) {
        Uses& x = uses_[swap.from];
        Uses& y = uses_[swap.to];
        changed |= x.first != y.first || x.last != y.last;
        x = y = {std::min(x.first, y.first), std::max(x.last, y.last), true};
      }
    }
  }

  void LayOutKernel(Kernel& kernel, double thread_nanoseconds) {
    struct KernelUses {
      Lifetime stages;
      bool is_local = true;
    };
    std::map<BufferId, KernelUses> touched;
    double nanoseconds = 0;
    int64_t min_rows = 1;
    int64_t stage_workspace_bytes = 0;
    for (int s = 0; s < std::ssize(kernel.stages); ++s) {
      const Stage& stage = kernel.stages[s];
      nanoseconds += stage.split.nanoseconds;
      const absl::int128 rows = absl::int128(stage.split.min_rows) * kernel.rows / stage.split.rows;
      min_rows = std::max(min_rows, static_cast<int64_t>(rows));
      stage_workspace_bytes = std::max(stage_workspace_bytes, stage.workspace_bytes);
      for (const StageBuffer& buffer : stage.buffers) {
        const BufferId id = program_.Find(buffer.id);
        KernelUses& uses =
            touched.try_emplace(id, Lifetime{id, program_.at(id).bytes, s, s}).first->second;
        uses.stages.last = s;
        uses.is_local &= buffer.local_parts % kernel.rows == 0;
      }
    }
    double local_bytes = 0;
    std::vector<Lifetime> in_workspace;
    for (const auto& [id, uses] : touched) {
      if (!uses.is_local || kernel.rows == 1) continue;
      local_bytes += static_cast<double>(uses.stages.bytes);
      if (program_.at(id).location == Location::kArena && uses_[id].first == uses_[id].last) {
        in_workspace.push_back(uses.stages);
      }
    }

    const bool passes_rows = kernel.stages.size() > 1 || !in_workspace.empty();
    const double share = passes_rows ? machine_.block_bytes / (local_bytes + 1)
                                     : machine_.block_nanoseconds / (nanoseconds + 1);
    const auto rows = static_cast<int64_t>(std::min(share, 1.0) * static_cast<double>(kernel.rows));
    // Balancing can halve a block, and it should still have the rows that its stages want.
    const int64_t grains = kernel.rows / kernel.grain;
    kernel.max_grains =
        std::clamp<int64_t>(std::max(rows, 2 * min_rows - 1) / kernel.grain, 1, grains);
    kernel.max_threads = std::clamp<int64_t>(
        static_cast<int64_t>(std::min(nanoseconds / thread_nanoseconds, 1024.0)), 1, grains);

    for (Lifetime& lifetime : in_workspace) {
      program_.buffers[lifetime.id].location = Location::kWorkspace;
      lifetime.bytes = lifetime.bytes / kernel.rows * kernel.max_block_rows();
    }
    kernel.stage_workspace = AssignOffsets(program_, std::move(in_workspace));
    int64_t& needed = workspace_by_threads_[kernel.max_threads];
    needed = std::max(needed, kernel.stage_workspace + Aligned(stage_workspace_bytes));
  }

  void FormWorkspaceTiers() {
    int64_t granted = 0;
    for (const auto [threads, bytes] : workspace_by_threads_) {
      if (bytes > granted) program_.workspace.push_back({threads, bytes - granted});
      granted = std::max(granted, bytes);
    }
  }

  Program& program_;
  const MachineModel& machine_;
  std::vector<Uses> uses_;
  std::vector<Launch> launches_;
  std::vector<Swap> swaps_;
  // The largest workspace of the kernels that use so many threads at most.
  std::map<int64_t, int64_t, std::greater<>> workspace_by_threads_;
  int now_ = 0;
};

}  // namespace

void LayOutMemory(Program& program, const MachineModel& machine) {
  MemoryPlanner(program, machine).Run();
}

}  // namespace hlojit
