// Lets values share a buffer where that saves a copy. Every value starts with a buffer of its own,
// and three things would then be copied for nothing.
//
// The operand of an update. `y = dynamic-update-slice(x, row, i)` should write one row, not all of
// x. If this is the last step to read x, and x is ours to overwrite, y is merged into x. Otherwise
// a copy of x comes first. Loops and branches update their operands in the same way. See
// PlaceUpdates.
//
// A block's results. They have to end up in given buffers: the caller's, or the loop's state. A
// value is computed right there if nothing still needs what that buffer holds. In `state = state +
// 1` the old state is needed, but each element only just before it is overwritten, which is safe
// too. See Deliver.
//
// State that cannot be computed in place, as in `state = reverse(state)`. The new value goes to a
// second buffer, and after each trip the two trade addresses. See SwapInstead.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/codegen/plan/planning.h"
#include "hlojit/runtime/routines/copy.h"

namespace hlojit {
namespace {

using BufferSet = absl::flat_hash_set<BufferId>;

// Such code loads everything before it stores anything.
bool IsStraightLine(const Stage& stage) {
  const auto* code = std::get_if<const SweepCode*>(&stage.code);
  return code != nullptr && (*code)->nest.is_straight_line;
}

// How many of the step's reads of `target` its own update of that buffer would not disturb. If
// there are any, the stage has to compute each element only once.
int AllowReadsInPlace(Step& step, BufferId target) {
  auto* kernel = std::get_if<Kernel>(&step.action);
  if (kernel == nullptr) return 0;
  Stage& stage = kernel->stages[0];
  const auto reads = static_cast<int>(std::ranges::count_if(stage.buffers, [&](const auto& buffer) {
    return buffer.id == target && buffer.is_read_where_written;
  }));
  stage.is_in_place |= reads > 0;
  return reads;
}

class BufferMerger {
 public:
  BufferMerger(Program& program, const MachineModel& machine)
      : program_(program), machine_(machine), needs_no_code_(CallsOnlyRoutines(program)) {}

  // Updates in place whatever the block may overwrite and reads no more. It may overwrite its own
  // values and those in `given`.
  void PlaceUpdates(Block& block, const BufferSet& given) {
    absl::flat_hash_map<BufferId, size_t> last_read;
    for (size_t s = 0; s < block.steps.size(); ++s) {
      for (BufferId id : block.steps[s].reads) last_read[id] = s;
    }
    for (BufferId id : block.results) last_read[id] = block.steps.size();

    std::vector<Step> steps;
    for (size_t s = 0; s < block.steps.size(); ++s) {
      Step& step = block.steps[s];
      absl::flat_hash_map<BufferId, int> expiring;  // With how often the step reads each.
      for (BufferId id : step.reads) {
        const bool is_own = id >= block.first_own &&
                            program_.buffers[id].location == PlannedBuffer::Location::kArena;
        if ((is_own || given.contains(id)) && last_read[id] == s) expiring[id] += 1;
      }
      const auto may_take_over = [&](const Copy& update) {
        const auto found = expiring.find(update.from);
        return found != expiring.end() && found->second == 1 + AllowReadsInPlace(step, update.from);
      };
      // A loop may move its state about, which it cannot do in the caller's memory.
      std::vector<Copy> undecided;
      for (const Copy& update : step.updates) {
        if (!may_take_over(update)) {
          steps.push_back(CopyStep(update));
        } else if (program_.at(update.from).location == PlannedBuffer::Location::kResult) {
          undecided.push_back(update);
        } else {
          Merge(update.to, update.from);
        }
      }
      if (auto* loop = std::get_if<WhileLoop>(&step.action)) {
        PlaceUpdates(loop->condition, {});
        PlaceUpdates(loop->body, BufferSet(step.writes.begin(), step.writes.end()));
        AppendCopies(loop->body, SwapInstead(loop->body, Deliver(loop->body, loop->state)));
      } else if (auto* branches = std::get_if<Branches>(&step.action)) {
        BufferSet handed_over;
        for (const auto& [id, count] : expiring) handed_over.insert(id);
        PlaceBranches(*branches, handed_over, step.writes);
      }
      for (const Copy& update : undecided) {
        if (program_.at(update.to).slot < 0) {
          Merge(update.to, update.from);
        } else {
          steps.push_back(CopyStep(update));
        }
      }
      steps.push_back(std::move(step));
    }
    block.steps = std::move(steps);
  }

  // Makes the block compute its results in `destinations` where that overwrites nothing still
  // needed. Returns the copies that the others need, which are to happen all at once.
  std::vector<Copy> Deliver(Block& block, const std::vector<BufferId>& destinations) {
    absl::flat_hash_map<BufferId, std::pair<size_t, size_t>> spans;  // First and last step.
    for (size_t s = 0; s < block.steps.size(); ++s) {
      for (const auto* ids : {&block.steps[s].reads, &block.steps[s].writes}) {
        for (BufferId id : *ids) spans.try_emplace(Find(id), s, s).first->second.second = s;
      }
    }
    BufferSet sources;
    for (BufferId id : block.results) sources.insert(Find(id));

    std::vector<Copy> copies;
    for (size_t i = 0; i < destinations.size(); ++i) {
      const BufferId from = Find(block.results[i]);
      const BufferId to = Find(destinations[i]);
      if (from == to || program_.buffers[to].bytes == 0) continue;
      bool may_merge = from >= block.first_own && spans.contains(from) && !sources.contains(to) &&
                       program_.buffers[from].location == PlannedBuffer::Location::kArena &&
                       program_.buffers[from].slot < 0;
      if (may_merge && spans.contains(to)) {
        const size_t born = spans[from].first;
        may_merge = spans[to].second < born ||
                    (spans[to].second == born && Overwrite(block.steps[born], to, from));
      }
      if (may_merge) {
        Merge(from, to);
      } else {
        copies.push_back({from, to});
      }
    }
    return copies;
  }

  void AppendCopies(Block& block, std::vector<Copy> copies) {
    BufferSet sources;
    for (const Copy& copy : copies) sources.insert(Find(copy.from));
    BufferSet overwritten;
    std::erase_if(copies, [&](const Copy& copy) {
      if (!sources.contains(copy.to)) block.steps.push_back(CopyStep(copy));
      return !sources.contains(copy.to) || !overwritten.insert(copy.to).second;
    });
    for (Copy& copy : copies) {
      if (!overwritten.contains(Find(copy.from))) continue;
      const BufferId saved = program_.Add({.bytes = program_.at(copy.from).bytes});
      block.steps.push_back(CopyStep({std::exchange(copy.from, saved), saved}));
    }
    for (const Copy& copy : copies) block.steps.push_back(CopyStep(copy));
  }

 private:
  BufferId Find(BufferId id) const { return program_.Find(id); }
  void Merge(BufferId id, BufferId into) { program_.buffers[Find(id)].merged_into = Find(into); }

  // A large copy is a kernel, so that threads can share it. So is one that would otherwise be the
  // program's only generated code, and the only reason to run LLVM.
  Step CopyStep(Copy copy) const {
    Step step{.action = copy, .reads = {copy.from}, .writes = {copy.to}};
    const PlannedBuffer& to = program_.buffers[copy.to];
    const int64_t min_kernel_bytes = needs_no_code_ ? 1 : machine_.min_parallel_copy_bytes;
    if (to.bytes < min_kernel_bytes || to.source == nullptr) return step;
    constexpr int64_t kCacheLineBytes = 64;
    const RowSplit split{
        .rows = to.bytes,
        .grain = std::min(to.bytes, kCacheLineBytes),
        .nanoseconds = 2 * static_cast<double>(to.bytes) / machine_.bytes_per_nanosecond};
    const Stage stage{
        to.source, RoutineCall{"hlojit_copy", hlojit_copy}, {{copy.from}, {copy.to, true}}, split};
    step.action = Kernel{{stage}, split.rows, split.grain};
    return step;
  }

  // At the end of a loop's body, a source that is the body's own, or is about to be replaced
  // itself, can give its memory away. Returns the copies that are left.
  std::vector<Copy> SwapInstead(Block& body, std::vector<Copy> copies) {
    absl::flat_hash_map<BufferId, int> readers;
    absl::flat_hash_map<BufferId, Copy> replacing;
    for (BufferId id : body.results) readers[Find(id)] += 1;
    for (const Copy& copy : copies) replacing[copy.to] = copy;
    const auto is_movable = [&](const Copy& copy) {
      const PlannedBuffer& from = program_.buffers[copy.from];
      return from.bytes >= machine_.min_swap_bytes &&
             from.location == PlannedBuffer::Location::kArena && readers[copy.from] == 1;
    };
    // Each chain runs from a buffer that nothing reads, back to one of the body's own.
    for (const Copy& last : copies) {
      if (readers[last.to] > 0) continue;
      std::vector<Copy> chain = {last};
      while (is_movable(chain.back()) && replacing.contains(chain.back().from)) {
        chain.push_back(replacing[chain.back().from]);
      }
      if (!is_movable(chain.back()) || chain.back().from < body.first_own) continue;
      for (const auto& [from, to] : chain) {
        for (BufferId id : {from, to}) {
          if (program_.buffers[id].slot >= 0) continue;
          program_.buffers[id].slot = static_cast<int>(program_.slots.size());
          program_.slots.push_back(id);
        }
        body.steps.push_back({.action = Swap{from, to}, .reads = {from}, .writes = {to}});
        replacing.erase(to);
      }
    }
    std::erase_if(copies, [&](const Copy& copy) { return !replacing.contains(copy.to); });
    return copies;
  }

  // A result takes over the buffer of an operand that some branch leaves it in.
  void PlaceBranches(Branches& branches, const BufferSet& handed_over,
                     const std::vector<BufferId>& results) {
    BufferSet unclaimed;
    for (BufferId id : handed_over) unclaimed.insert(Find(id));
    for (Block& block : branches.blocks) PlaceUpdates(block, handed_over);
    for (size_t i = 0; i < results.size(); ++i) {
      const auto leaves_in_operand = [&](const Block& block) {
        return unclaimed.erase(Find(block.results[i])) > 0;
      };
      const auto block = std::ranges::find_if(branches.blocks, leaves_in_operand);
      if (block != branches.blocks.end()) Merge(results[i], block->results[i]);
    }
    for (Block& block : branches.blocks) AppendCopies(block, Deliver(block, results));
  }

  // Lets the step write `fresh` over `old`, which it is the last to read, if it reads every element
  // before it writes there.
  bool Overwrite(Step& step, BufferId old, BufferId fresh) const {
    auto* kernel = std::get_if<Kernel>(&step.action);
    if (kernel == nullptr || !step.updates.empty()) return false;
    Stage* writer = nullptr;
    bool writer_reads = false;
    for (Stage& stage : kernel->stages) {
      const bool writes = std::ranges::any_of(stage.buffers, [&](const StageBuffer& buffer) {
        return buffer.is_written && Find(buffer.id) == fresh;
      });
      for (const StageBuffer& buffer : stage.buffers) {
        if (IsStraightLine(stage) || (Find(buffer.id) != old && Find(buffer.id) != fresh)) continue;
        if (buffer.local_parts % kernel->rows != 0 && kernel->stages.size() > 1) return false;
        if (Find(buffer.id) != old) continue;
        if (writer != nullptr || (writes && !buffer.is_read_where_written)) return false;
        writer_reads |= writes;
      }
      if (writes && writer == nullptr) writer = &stage;
    }
    writer->is_in_place |= writer_reads;
    return true;
  }

  Program& program_;
  const MachineModel& machine_;
  const bool needs_no_code_;
};

}  // namespace

void MergeBuffers(Program& program, const MachineModel& machine) {
  BufferMerger merger(program, machine);
  merger.PlaceUpdates(program.main, BufferSet(program.results.begin(), program.results.end()));
  merger.AppendCopies(program.main, merger.Deliver(program.main, program.results));
}

}  // namespace hlojit
