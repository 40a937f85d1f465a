// Without loops, one sweep from the last node to the first would do. In a loop, blame goes round
// many times, and each op keeps a little on each pass. That is a system of linear equations, with
// one unknown for each array of the loop's state.
#include "hlojit/tools/lab/diagnosis/blame.h"

#include <numeric>

namespace hlojit {
namespace {

// Solves x = start + x * moves. Row i of `moves` adds up to 1 - kept[i], and `kept` can be far too
// small to be found from that. So this is the elimination of Grassmann, Taksar and Heyman, which
// never subtracts.
std::vector<double> CountPasses(std::vector<double> start, std::vector<std::vector<double>> moves,
                                std::vector<double> kept) {
  const size_t n = start.size();
  std::vector<double> leaving(n);
  for (size_t k = n; k-- > 0;) {
    leaving[k] = std::accumulate(moves[k].begin(), moves[k].begin() + k, kept[k]);
    if (leaving[k] == 0) kept[k] = leaving[k] = 1;
    for (size_t j = 0; j < k; ++j) start[j] += start[k] * moves[k][j] / leaving[k];
    for (size_t i = 0; i < k; ++i) {
      const double through = moves[i][k] / leaving[k];
      if (through == 0) continue;
      for (size_t j = 0; j < k; ++j) moves[i][j] += through * moves[k][j];
      kept[i] += through * kept[k];
    }
  }
  for (size_t k = 0; k < n; ++k) {
    for (size_t i = 0; i < k; ++i) start[k] += start[i] * moves[i][k];
    start[k] /= leaving[k];
  }
  return start;
}

}  // namespace

std::vector<double> TraceBlame(const ErrorFlow& flow, const Seeds& seeds, const NodeSet& sinks) {
  const std::vector<ErrorFlow::Node>& nodes = flow.nodes();
  // The unknowns are the blame that goes from each loop's head to the end of its body.
  std::vector<int> unknown_of(nodes.size(), ErrorFlow::kNone), ends;
  for (const int head : flow.loop_heads()) {
    for (const ErrorFlow::Input& input : nodes[head].inputs) {
      if (input.node < head || input.weight == 0) continue;
      unknown_of[head] = static_cast<int>(ends.size());
      ends.push_back(input.node);
    }
  }
  struct Sweep {
    std::vector<double> reached;
    std::vector<double> going_round;
    double kept = 0;
  };
  const auto sweep = [&](const Seeds& from) {
    Sweep s = {std::vector<double>(nodes.size()), std::vector<double>(ends.size())};
    for (const auto& [node, blame] : from) s.reached[node] += blame;
    for (int i = static_cast<int>(nodes.size()) - 1; i >= 0; --i) {
      if (s.reached[i] == 0) continue;
      const double kept = sinks.contains(i) ? 1 : nodes[i].kept;
      s.kept += s.reached[i] * kept;
      for (const ErrorFlow::Input& input : nodes[i].inputs) {
        if (input.weight == 0) continue;
        (input.node < i ? s.reached[input.node] : s.going_round[unknown_of[i]]) +=
            s.reached[i] * (1 - kept) * input.weight;
      }
    }
    return s;
  };
  std::vector<std::vector<double>> moves;
  std::vector<double> kept;
  for (const int end : ends) {
    Sweep s = sweep({{end, 1}});
    moves.push_back(std::move(s.going_round));
    kept.push_back(s.kept);
  }
  const std::vector<double> passes =
      CountPasses(sweep(seeds).going_round, std::move(moves), std::move(kept));
  Seeds all = seeds;
  for (size_t i = 0; i < ends.size(); ++i) all.emplace_back(ends[i], passes[i]);
  return sweep(all).reached;
}

}  // namespace hlojit
