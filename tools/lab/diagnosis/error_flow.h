#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/tools/lab/diagnosis/watched_shadow.h"

namespace hlojit {

// The module's arrays as a graph, along which the blame for an error flows back to its causes. It
// is weighed by the tallies of one run. error_flow.cc has the idea.
class ErrorFlow {
 public:
  static constexpr int kNone = -1;

  struct Input {
    int node;
    double count;       // Elements, times runs.
    double weight = 0;  // Its part of the blame that the node passes on.
  };
  // One array of one op. Inputs come before their users, but for those that close a loop.
  struct Node {
    const Instruction* op;
    const Tally* tally;  // Null where arrays only meet: a loop's head, a copy, a decision.
    std::vector<Input> inputs;

    // Means for an element.
    double distance = 0;
    double magnitude = 0;
    // The rest is relative.
    double error = 0;
    double unit = 0;          // The usual error of one rounding, in the format that it last had.
    double operand_unit = 0;  // The same for the coarsest of it and its inputs.
    // The parts of its local error.
    double rounding = 0;
    double out_of_range = 0;
    double magnified = 0;
    double inherited = 0;     // What its operands' errors make of it, but for their magnifying.
    double cancellation = 1;  // How much larger a sum's terms are than the sum.

    double kept = 1;  // Its own part of the blame that reaches it.
    bool is_sampled = false;
    bool has_rare_errors = false;  // What matters of its inputs' errors is in a few small elements.
    bool is_carried = false;       // It feeds itself on a loop's next trip.
    bool is_unexplained = false;   // Its inputs' samples may have missed what made its error.

    double local_error() const { return rounding + out_of_range + magnified; }
  };

  ErrorFlow(const Module& module, const WatchedShadow& shadow);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<int>& loop_heads() const { return loop_heads_; }
  // kNone for an array with no error of its own, such as a constant.
  int NodeOf(const Instruction& op, int array) const;

 private:
  using Arrays = std::vector<int>;

  Arrays Link(const Computation& computation, const Arrays& parameter);
  Arrays LinkLoop(const Instruction& loop);
  Arrays LinkBranches(const Instruction& conditional);
  Arrays LinkOp(const Instruction& op);
  void AddInput(int node, int input, const Shape& shape, const Computation& computation);
  int AddNode(const Instruction& op, const Tally* tally);

  void SetLevels();
  void WeighInputs(Node& node) const;
  void ShareBlame(Node& node) const;
  void FindRareCancellations();
  void FindCarried();

  const WatchedShadow& shadow_;
  std::vector<Node> nodes_;
  std::vector<int> loop_heads_;
  absl::flat_hash_map<const Instruction*, Arrays> arrays_;
};

}  // namespace hlojit
