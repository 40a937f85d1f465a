#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/codegen/program/planning.h"

namespace hlojit {
namespace {

using BufferSet = absl::flat_hash_set<BufferId>;

Step CopyStep(Copy copy) { return {.action = copy, .reads = {copy.from}, .writes = {copy.to}}; }

class Merger {
 public:
  explicit Merger(Program& program) : program_(program) {}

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
        const bool is_own =
            id >= block.first_own && program_.buffers[id].home == PlannedBuffer::Home::kArena;
        if ((is_own || given.contains(id)) && last_read[id] == s) expiring[id] += 1;
      }
      for (const Copy& update : step.updates) {
        if (const auto found = expiring.find(update.from);
            found != expiring.end() && found->second == 1) {
          Merge(update.to, update.from);
        } else {
          steps.push_back(CopyStep(update));
        }
      }
      if (auto* loop = std::get_if<WhileLoop>(&step.action)) {
        PlaceUpdates(loop->condition, {});
        PlaceUpdates(loop->body, BufferSet(step.writes.begin(), step.writes.end()));
        Deliver(loop->body, loop->state);
      } else if (auto* branches = std::get_if<Branches>(&step.action)) {
        BufferSet handed_over;
        for (const auto [id, count] : expiring) handed_over.insert(id);
        PlaceBranches(*branches, handed_over, step.writes);
      }
      steps.push_back(std::move(step));
    }
    block.steps = std::move(steps);
  }

  // Makes the block leave its results in `destinations`: by computing them there where that
  // overwrites nothing still needed, and otherwise by copying at the end.
  void Deliver(Block& block, const std::vector<BufferId>& destinations) {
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
                       program_.buffers[from].home == PlannedBuffer::Home::kArena;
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
    AppendParallelCopies(block, std::move(copies));
  }

 private:
  BufferId Find(BufferId id) const { return program_.Find(id); }
  void Merge(BufferId id, BufferId into) { program_.buffers[Find(id)].merged_into = Find(into); }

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
    for (Block& block : branches.blocks) Deliver(block, results);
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
        // Straight-line code loads everything before it stores anything.
        if (kernel->is_inline || (Find(buffer.id) != old && Find(buffer.id) != fresh)) continue;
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

  void AppendParallelCopies(Block& block, std::vector<Copy> copies) {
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

  Program& program_;
};

}  // namespace

void MergeBuffers(Program& program, const std::vector<BufferId>& destinations) {
  Merger merger(program);
  merger.PlaceUpdates(program.main, {});
  merger.Deliver(program.main, destinations);
}

}  // namespace hlojit
