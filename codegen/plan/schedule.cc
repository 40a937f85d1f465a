// Orders the steps of a block. Any order that respects their dependencies is right, but some need
// much more memory or copying than others:
//
//   a = sine(x)      b = cosine(z)      a_total = sum(a)      b_total = sum(b)
//
// As written, a and b are alive together. In the order a, a_total, b, b_total they share one
// buffer.
//
// We keep a list of the steps whose inputs are ready, and always take the most urgent. A step that
// frees as much memory as it takes is the most urgent. One that would update an array in place
// while others still have to read it is the least, since running it now would force a copy. Ties go
// depth first, along the longest chain, so that a value is made shortly before it is needed.
#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "hlojit/codegen/plan/planning.h"

namespace hlojit {
namespace {

class Scheduler {
 public:
  Scheduler(const Program& program, const Block& block, const std::vector<bool>& ordered)
      : program_(program), block_(block), nodes_(block.steps.size()) {
    int last_ordered = -1;
    for (int s = 0; s < std::ssize(nodes_); ++s) {
      Node& node = nodes_[s];
      node.reads = block.steps[s].reads;
      std::ranges::sort(node.reads);
      node.reads.erase(std::ranges::unique(node.reads).begin(), node.reads.end());
      for (BufferId id : node.reads) {
        ValueState& value = values_[id];
        value.readers_left += 1;
        if (value.producer >= 0) AddEdge(value.producer, s);
      }
      if (ordered[s] && last_ordered >= 0) AddEdge(last_ordered, s);
      if (ordered[s]) last_ordered = s;
      for (BufferId id : block.steps[s].writes) values_[id].producer = s;
    }
    for (BufferId id : block.results) values_[id].is_result = true;
    RankDepthFirst();
  }

  std::vector<int> Run() {
    for (int s = 0; s < std::ssize(nodes_); ++s) {
      if (nodes_[s].inputs.empty()) MakeReady(s);
    }
    std::vector<int> order;
    while (!ready_.empty()) {
      const int s = std::get<2>(*ready_.begin());
      ready_.erase(ready_.begin());
      nodes_[s].is_done = true;
      order.push_back(s);
      for (BufferId id : nodes_[s].reads) {
        ValueState& value = values_[id];
        if (--value.readers_left == 1 && value.waiting >= 0) MakeReady(value.waiting);
      }
      for (int user : nodes_[s].users) {
        if (++nodes_[user].inputs_done == nodes_[user].inputs.size()) MakeReady(user);
      }
    }
    return order;
  }

 private:
  enum class Urgency : uint8_t { kFreesMemory, kNormal, kWaitsForReaders };

  struct Node {
    std::vector<BufferId> reads;
    std::vector<int> inputs;
    std::vector<int> users;
    size_t inputs_done = 0;
    int height = 0;
    int rank = -1;
    Urgency urgency = Urgency::kNormal;
    bool is_done = false;
  };

  struct ValueState {
    int producer = -1;
    int readers_left = 0;
    int waiting = -1;  // A step that is ready to update it.
    bool is_result = false;
  };

  void AddEdge(int from, int to) {
    nodes_[from].users.push_back(to);
    nodes_[to].inputs.push_back(from);
    nodes_[to].height = std::max(nodes_[to].height, nodes_[from].height + 1);
  }

  void RankDepthFirst() {
    int next_rank = 0;
    std::vector<std::pair<int, size_t>> stack;
    for (int last = 0; last < std::ssize(nodes_); ++last) {
      std::ranges::sort(nodes_[last].inputs, {},
                        [&](int s) { return std::pair(-nodes_[s].height, s); });
      if (nodes_[last].users.empty()) stack.emplace_back(last, 0);
      while (!stack.empty()) {
        auto& [s, next] = stack.back();
        if (next == nodes_[s].inputs.size()) {
          nodes_[s].rank = next_rank++;
          stack.pop_back();
        } else if (const int input = nodes_[s].inputs[next++]; nodes_[input].rank < 0) {
          stack.emplace_back(input, 0);
        }
      }
    }
  }

  void MakeReady(int s) {
    Node& node = nodes_[s];
    if (node.is_done) return;
    ready_.erase({node.urgency, node.rank, s});
    node.urgency = UrgencyOf(s);
    ready_.emplace(node.urgency, node.rank, s);
  }

  Urgency UrgencyOf(int s) {
    const Step& step = block_.steps[s];
    std::vector<BufferId> updated;
    for (const Copy& update : step.updates) updated.push_back(update.from);
    if (std::holds_alternative<Branches>(step.action)) updated = step.reads;
    for (BufferId id : updated) {
      using enum PlannedBuffer::Location;
      const PlannedBuffer::Location location = program_.at(id).location;
      if (values_[id].readers_left <= 1 || location == kArgument || location == kConstant) continue;
      values_[id].waiting = s;
      return Urgency::kWaitsForReaders;
    }
    int64_t growth = 0;
    for (BufferId id : step.writes) growth += values_[id].is_result ? 0 : program_.at(id).bytes;
    for (BufferId id : nodes_[s].reads) {
      const ValueState& value = values_[id];
      if (value.producer >= 0 && value.readers_left == 1 && !value.is_result) {
        growth -= program_.at(id).bytes;
      }
    }
    return growth <= 0 && !nodes_[s].inputs.empty() ? Urgency::kFreesMemory : Urgency::kNormal;
  }

  const Program& program_;
  const Block& block_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<BufferId, ValueState> values_;
  std::set<std::tuple<Urgency, int, int>> ready_;
};

}  // namespace

void Schedule(const Program& program, Block& block, const std::vector<bool>& ordered) {
  std::vector<Step> steps;
  for (int s : Scheduler(program, block, ordered).Run()) steps.push_back(std::move(block.steps[s]));
  block.steps = std::move(steps);
}

}  // namespace hlojit
