#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "hlojit/codegen/plan/planning.h"

namespace hlojit {
namespace {

// Joining must leave a kernel this many blocks to share out, or as many as its stages had alone.
constexpr int64_t kManyBlocks = 16;
// Less work than this stays on one thread, so its blocks do not matter.
constexpr double kParallelNanoseconds = 10000;
// A larger block of one buffer would leave the cache before the next stage reads it.
constexpr int64_t kMaxBlockBytes = 1 << 20;
// Bounds the time that weighing each newcomer against a kernel's stages takes.
constexpr size_t kMaxStages = 64;

int64_t BlocksOf(const RowSplit& split) {
  return split.rows / std::max(split.grain, split.min_rows);
}

// The stage's split in terms of `rows`, which divides its own.
RowSplit Coarsen(const RowSplit& split, int64_t rows) {
  const int64_t scale = split.rows / rows;
  return {rows, split.grain / std::gcd(split.grain, scale), (split.min_rows + scale - 1) / scale,
          split.nanoseconds};
}

RowSplit Join(const RowSplit& x, const RowSplit& y, int64_t rows) {
  const RowSplit a = Coarsen(x, rows);
  const RowSplit b = Coarsen(y, rows);
  return {rows, std::lcm(a.grain, b.grain), std::max(a.min_rows, b.min_rows),
          a.nanoseconds + b.nanoseconds};
}

class KernelFormer {
 public:
  explicit KernelFormer(const Program& program) : program_(program) {}

  void Add(Step step) {
    auto* kernel = std::get_if<Kernel>(&step.action);
    if (kernel == nullptr || kernel->is_inline || !step.updates.empty()) {
      return AddWhole(std::move(step));
    }
    for (Stage& stage : kernel->stages) AddStage(std::move(stage));
  }

  std::vector<Step> TakeSteps() {
    std::ranges::sort(groups_, {}, &Group::position);
    std::vector<Step> steps;
    for (Group& group : groups_) {
      if (auto* kernel = std::get_if<Kernel>(&group.step.action)) {
        kernel->rows = group.split.rows;
        kernel->grain = std::min(group.split.grain, group.split.rows);
      }
      steps.push_back(std::move(group.step));
    }
    return steps;
  }

 private:
  struct Group {
    Step step;
    RowSplit split;
    int position = 0;
    bool is_open = false;
    bool has_dependents = false;
    int64_t fewest_blocks = kManyBlocks;  // That any of its stages had alone.
  };

  struct Writer {
    int group;
    int64_t local_parts;  // Common to all the group's stages that write the buffer.
  };

  void AddWhole(Step step) {
    const auto* kernel = std::get_if<Kernel>(&step.action);
    const int id = static_cast<int>(groups_.size());
    for (BufferId read : step.reads) {
      if (const auto writer = writers_.find(read); writer != writers_.end()) {
        groups_[writer->second.group].has_dependents = true;
      }
    }
    for (BufferId written : step.writes) writers_[written] = {id, 1};
    const RowSplit split = kernel != nullptr ? kernel->stages[0].split : RowSplit();
    if (kernel == nullptr || !step.updates.empty()) last_update_ = next_position_;
    groups_.push_back({std::move(step), split, next_position_++});
  }

  void AddStage(Stage stage) {
    absl::flat_hash_map<int, int64_t> bytes_from;
    int latest = -1;
    for (const StageBuffer& buffer : stage.buffers) {
      const auto writer = writers_.find(buffer.id);
      if (writer == writers_.end()) continue;
      bytes_from[writer->second.group] += program_.at(buffer.id).bytes;
      latest = std::max(latest, groups_[writer->second.group].position);
    }
    int chosen = -1;
    RowSplit split = stage.split;
    for (const auto& [g, bytes] : bytes_from) {
      // A group that is not the latest has to move down to the stage, which nothing may depend on,
      // and which must not make an array outlive its update in place.
      const Group& group = groups_[g];
      if (group.position < latest && (group.has_dependents || group.position < last_update_)) {
        continue;
      }
      if (chosen >= 0 && std::pair(bytes, g) < std::pair(bytes_from[chosen], chosen)) continue;
      if (const std::optional<RowSplit> joined = TryJoin(g, stage)) {
        std::tie(chosen, split) = std::pair(g, *joined);
      }
    }
    const bool has_side_effect = stage.op->HasSideEffect();
    if (chosen < 0 || has_side_effect) {
      chosen = static_cast<int>(groups_.size());
      split = stage.split;
      groups_.push_back({.position = next_position_++, .is_open = !has_side_effect});
    } else if (groups_[chosen].position < latest) {
      groups_[chosen].position = next_position_++;
    }
    for (const auto& [g, bytes] : bytes_from) groups_[g].has_dependents |= g != chosen;
    Append(chosen, std::move(stage), split);
  }

  std::optional<RowSplit> TryJoin(int g, const Stage& stage) {
    const Group& group = groups_[g];
    if (!group.is_open || std::get<Kernel>(group.step.action).stages.size() >= kMaxStages) {
      return std::nullopt;
    }
    int64_t rows = std::gcd(group.split.rows, stage.split.rows);
    int64_t passed_bytes = 0;
    for (const StageBuffer& buffer : stage.buffers) {
      const auto writer = writers_.find(buffer.id);
      if (writer == writers_.end() || writer->second.group != g) continue;
      rows = std::gcd(rows, std::gcd(buffer.local_parts, writer->second.local_parts));
      passed_bytes = std::max(passed_bytes, program_.at(buffer.id).bytes);
    }
    const RowSplit joined = Join(group.split, stage.split, rows);
    const int64_t blocks = BlocksOf(joined);
    if (rows == 1 || joined.grain > rows ||
        passed_bytes / std::max<int64_t>(blocks, 1) > kMaxBlockBytes) {
      return std::nullopt;
    }
    const bool divides_well = blocks >= std::min(group.fewest_blocks, BlocksOf(stage.split));
    return divides_well || joined.nanoseconds < kParallelNanoseconds ? std::optional(joined)
                                                                     : std::nullopt;
  }

  void Append(int g, Stage stage, const RowSplit& split) {
    Group& group = groups_[g];
    group.split = split;
    group.fewest_blocks = std::min(group.fewest_blocks, BlocksOf(stage.split));
    for (const StageBuffer& buffer : stage.buffers) {
      const auto writer = writers_.find(buffer.id);
      const bool is_own = writer != writers_.end() && writer->second.group == g;
      if (!is_own) (buffer.is_written ? group.step.writes : group.step.reads).push_back(buffer.id);
      if (buffer.is_written) {
        writers_[buffer.id] = {
            g, std::gcd(buffer.local_parts, is_own ? writer->second.local_parts : 0)};
      }
    }
    std::get<Kernel>(group.step.action).stages.push_back(std::move(stage));
  }

  const Program& program_;
  std::vector<Group> groups_;
  absl::flat_hash_map<BufferId, Writer> writers_;
  int next_position_ = 0;
  int last_update_ = -1;
};

}  // namespace

void FormKernels(const Program& program, Block& block) {
  KernelFormer former(program);
  for (Step& step : block.steps) former.Add(std::move(step));
  block.steps = former.TakeSteps();
}

}  // namespace hlojit
