// Decides which stages share a kernel. A kernel runs all its stages on one block of rows before it
// takes the next, so what one stage passes to another is still in the cache:
//
//   d = dot(x, w)           row r of d needs only row r of x
//   y = tanh(d + bias)      row r of y needs only row r of d: one kernel
//   s = sum of y's columns  needs every row of y: another kernel
//
// We take the stages in the order of the schedule, and try to add each to a group that writes one
// of its inputs. The two may count rows differently, say 64 images and 64 * 49 pixels. They then
// share the coarser count, their greatest common divisor, and `Coarsen` converts to it. Each
// refusal has a reason, which `--emit plan` prints.
#include <algorithm>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "hlojit/codegen/plan/planning.h"

namespace hlojit {
namespace {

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
  KernelFormer(const Program& program, const MachineModel& machine)
      : program_(program), machine_(machine) {}

  void Add(Step step) {
    auto* kernel = std::get_if<Kernel>(&step.action);
    if (kernel == nullptr || kernel->is_inline || !step.updates.empty()) {
      return AddWhole(std::move(step));
    }
    const bool has_side_effect = !kernel->stages.empty() && kernel->stages[0].op->HasSideEffect();
    for (Stage& stage : kernel->stages) AddStage(std::move(stage), has_side_effect);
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
    int64_t fewest_blocks = INT64_MAX;  // That any of its stages had alone.
  };

  // What a stage takes from one group.
  struct Input {
    BufferId first;
    int64_t bytes = 0;
    absl::string_view why_apart;
  };

  struct Writer {
    int group;
    int64_t local_parts;  // Common to all the group's stages that write the buffer.
  };

  void AddWhole(Step step) {
    auto* kernel = std::get_if<Kernel>(&step.action);
    const int id = static_cast<int>(groups_.size());
    for (BufferId read : step.reads) {
      if (const auto writer = writers_.find(read); writer != writers_.end()) {
        groups_[writer->second.group].has_dependents = true;
        if (kernel != nullptr && !kernel->is_inline) {
          kernel->stages[0].separations.push_back({read, "an update in place runs by itself"});
        }
      }
    }
    for (BufferId written : step.writes) writers_[written] = {id, 1};
    const RowSplit split = kernel != nullptr ? kernel->stages[0].split : RowSplit();
    if (kernel == nullptr || !step.updates.empty()) last_update_ = next_position_;
    groups_.push_back({std::move(step), split, next_position_++});
  }

  // Joins the stage to the group that passes it the most bytes, of those that it can join.
  void AddStage(Stage stage, bool has_side_effect) {
    std::map<int, Input> inputs;  // By the group that writes them.
    int latest = -1;
    for (const StageBuffer& buffer : stage.buffers) {
      const auto writer = writers_.find(buffer.id);
      if (writer == writers_.end()) continue;
      inputs.try_emplace(writer->second.group, Input{buffer.id}).first->second.bytes +=
          program_.at(buffer.id).bytes;
      latest = std::max(latest, groups_[writer->second.group].position);
    }

    int chosen = -1;
    RowSplit split = stage.split;
    for (auto& [g, input] : inputs) {
      RowSplit joined;
      input.why_apart =
          has_side_effect ? "a side effect runs by itself" : WhyApart(g, stage, latest, joined);
      if (input.why_apart.empty() && (chosen < 0 || input.bytes >= inputs[chosen].bytes)) {
        std::tie(chosen, split) = std::pair(g, joined);
      }
    }
    for (const auto& [g, input] : inputs) {
      if (g == chosen) continue;
      groups_[g].has_dependents = true;
      stage.separations.push_back(
          {input.first, input.why_apart.empty()
                            ? "it joined a kernel that passes it at least as much"
                            : input.why_apart});
    }

    if (chosen < 0) {
      chosen = static_cast<int>(groups_.size());
      groups_.push_back({.position = next_position_++, .is_open = !has_side_effect});
    } else if (groups_[chosen].position < latest) {
      groups_[chosen].position = next_position_++;
    }
    Append(chosen, std::move(stage), split);
  }

  // Empty if the stage can join group `g`, whose rows then divide as `joined` says. `latest` is the
  // position of the last group that the stage has to follow.
  absl::string_view WhyApart(int g, const Stage& stage, int latest, RowSplit& joined) {
    const Group& group = groups_[g];
    if (!group.is_open) return "that step runs by itself";
    // Such a group would have to move down to the stage. That must not take it past a step that
    // needs it, nor make an array outlive its update in place.
    if (group.position < latest && (group.has_dependents || group.position < last_update_)) {
      return "another step has to run between them";
    }
    if (std::ssize(std::get<Kernel>(group.step.action).stages) >= machine_.max_stages_per_kernel) {
      return "that kernel is full";
    }

    int64_t rows = std::gcd(group.split.rows, stage.split.rows);
    int64_t passed_bytes = 0;
    for (const StageBuffer& buffer : stage.buffers) {
      const auto writer = writers_.find(buffer.id);
      if (writer == writers_.end() || writer->second.group != g) continue;
      rows = std::gcd(rows, std::gcd(buffer.local_parts, writer->second.local_parts));
      passed_bytes = std::max(passed_bytes, program_.at(buffer.id).bytes);
    }
    joined = Join(group.split, stage.split, rows);
    if (rows == 1 || joined.grain > rows) return "they do not divide into the same rows";
    const int64_t blocks = BlocksOf(joined);
    if (passed_bytes / std::max<int64_t>(blocks, 1) > machine_.max_passed_block_bytes) {
      return "a block of rows would not stay in the cache";
    }
    // Joining has to leave many blocks to share out, or as many as the stages had alone.
    const bool divides_well =
        blocks >= std::min({machine_.many_blocks, group.fewest_blocks, BlocksOf(stage.split)});
    return divides_well || joined.nanoseconds < machine_.parallel_nanoseconds
               ? ""
               : "together they would have too few blocks for the threads";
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
  const MachineModel& machine_;
  std::vector<Group> groups_;
  absl::flat_hash_map<BufferId, Writer> writers_;
  int next_position_ = 0;
  int last_update_ = -1;
};

}  // namespace

void FormKernels(const Program& program, const MachineModel& machine, Block& block) {
  KernelFormer former(program, machine);
  for (Step& step : block.steps) former.Add(std::move(step));
  block.steps = former.TakeSteps();
}

}  // namespace hlojit
