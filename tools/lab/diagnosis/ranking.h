#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "hlojit/tools/lab/diagnosis/error_flow.h"
#include "hlojit/tools/lab/diagnosis/non_finite_origins.h"
#include "hlojit/tools/lab/places.h"

namespace hlojit {

// Ranks the user's lines by how much of the results' error goes away when each is exact. The flow
// of errors gives an estimate for all, and runs check the first few.
class Ranking {
 public:
  // It points to its arguments.
  Ranking(Subject& subject, const WatchedShadow& shadow, const ErrorFlow& flow,
          const std::optional<Birthplace>& birthplace, SourceLines& sources);

  bool is_clean() const { return is_clean_; }
  const std::vector<int>& noise_results() const { return noise_results_; }
  double ShareOf(int node) const { return shares_[node]; }
  double PassesOf(int node) const { return passes_[node]; }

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
  struct Result {
    int index;
    int node;
    double error;
  };

  void FindResults();
  void SeedBirthplace(double weight);
  void GroupByLine();
  void SortLines();
  bool IsWithinTolerance() const;
  absl::Status Check(Line& line);
  absl::flat_hash_set<int> ExtendWhileOutOfRange(absl::flat_hash_set<int>& exact) const;

  Subject& subject_;
  const WatchedShadow& shadow_;
  const ErrorFlow& flow_;
  const std::optional<Birthplace>& birthplace_;
  SourceLines& sources_;

  std::vector<Result> results_;  // Those that have an error.
  std::vector<int> noise_results_;
  ErrorFlow::Seeds seeds_;
  int born_at_ = ErrorFlow::kNone;  // The node that keeps the blame for a birth, if one does.
  bool is_born_in_shadow_too_ = false;
  bool is_clean_ = true;
  std::vector<double> passes_, shares_;  // By node.
  std::vector<Line> lines_;
};

}  // namespace hlojit
