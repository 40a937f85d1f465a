#pragma once

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "hlojit/tools/lab/diagnosis/advice.h"
#include "hlojit/tools/lab/diagnosis/symptoms.h"
#include "hlojit/tools/lab/places.h"

namespace hlojit {

// Ranks the user's lines by how much of the results' error goes away when each is exact. The flow
// of errors gives an estimate for all, and runs check the first few.
class Ranking {
 public:
  // It points to its arguments.
  Ranking(Subject& subject, const Evidence& evidence, SourceLines& sources);

  bool is_clean() const { return is_clean_; }
  const Symptoms& symptoms() const { return symptoms_; }
  double ShareOf(int node) const { return shares_[node]; }
  Explanation ExplanationOf(int culprit) const;

  // Makes the top lines exact, one run each, and corrects their shares.
  absl::Status Check();
  // Whether the error seems to come from what the samples have missed.
  bool NeedsCloserLook() const;

  std::vector<LineDiagnosis> Lines() const;

 private:
  struct Line {
    SourceLine source;
    std::vector<int> nodes;  // The largest share first.
    double estimate = 0;
    double share = 0;
    std::optional<double> error_if_exact;
  };

  void GroupByLine();
  void SortLines();
  bool IsWithinTolerance() const;
  NodeSet CulpritsOf(const Line& line) const;
  bool IsOutOfRange(int node) const;
  NodeSet AddUsers(NodeSet& exact) const;
  double OwnPart(const Line& line, const NodeSet& exact) const;
  absl::Status Check(Line& line);

  Subject& subject_;
  const Evidence& evidence_;
  const std::vector<ErrorFlow::Node>& nodes_;
  SourceLines& sources_;
  const Symptoms symptoms_;
  std::vector<double> passes_, shares_;  // By node.
  std::vector<Line> lines_;
  bool is_clean_;
};

}  // namespace hlojit
