#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"
#include "hlojit/tools/lab/diagnosis/statistics.h"
#include "hlojit/tools/lab/number_format.h"

namespace hlojit {

// What one array has held, over all its runs.
struct Tally {
  NumberFormat format;
  bool is_rounded = false;  // By a simulation, even if the op itself is exact.
  bool is_sampled = false;  // Only some of its elements, or some of its runs, were seen.
  Statistics seen;
};
using ResultTallies = std::map<int, Tally>;
using OpSet = absl::flat_hash_set<const Instruction*>;
// By result: the shadow's numbers, and their low parts if it has any.
using Reference = std::map<int, std::pair<std::vector<double>, std::vector<double>>>;

// The shadows are the module's values, computed in a wider precision throughout. This measures all
// elements of the results against them.
class Shadow : public ShadowBuilder {
 public:
  // The ops in `exact` give their shadow's value, rounded once, or decide by their operands'
  // shadows. A `reference` that is not empty takes the place of the results' shadows.
  explicit Shadow(const RunOptions& options, OpSet exact = {}, const Reference* reference = nullptr)
      : options_(options), exact_(std::move(exact)), reference_(reference) {}

  const ResultTallies& results() const { return results_; }

 protected:
  void AddShadows(Builder& b, ShadowStep& step) override;
  void OnResult(Builder& b, int index, const Shadowed& result) override;
  bool TakesSamePath() const override { return exact_.empty(); }
  void AddMissingParts(Builder& b, Shadowed& x) override;

  // Adds `x` to `tally`, times what `weight` gives then. `choice` is null, or a select's predicate.
  void Observe(Builder& b, Shadowed x, Instruction* choice, Tally& tally,
               std::function<double()> weight);

 private:
  RunOptions options_;
  OpSet exact_;
  const Reference* reference_;
  ResultTallies results_;
};

// The results of the shadow when it makes its own decisions, as the module would if it were written
// in the wider precision. Empty if that does not end.
absl::StatusOr<Reference> RunShadowFreely(Subject& subject);

}  // namespace hlojit
