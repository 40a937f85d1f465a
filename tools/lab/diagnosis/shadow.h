#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "hlojit/tools/lab/diagnosis/sampler.h"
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

// The shadows are the module's values, computed in a wider precision throughout. This measures all
// elements of the results against them.
class Shadow : public ShadowBuilder {
 public:
  // The ops in `exact` give their shadow's value, rounded once.
  explicit Shadow(const RunOptions& options, OpSet exact = {})
      : options_(options), exact_(std::move(exact)) {}

  const ResultTallies& results() const { return results_; }

 protected:
  void AddShadows(Builder& b, ShadowStep& step) override;
  void OnResult(Builder& b, int index, const Shadowed& result) override;
  void AddMissingParts(Builder& b, Shadowed& x) override;

  // Adds `x` to `tally`, times what `weight` gives then. `choice` is null, or a select's predicate.
  void Observe(Builder& b, Shadowed x, Instruction* choice, Tally& tally,
               std::function<double()> weight);

 private:
  RunOptions options_;
  OpSet exact_;
  ResultTallies results_;
};

// This also measures what each instruction computes. A large module's large arrays and long loops
// are sampled, unless `is_exhaustive`.
class WatchedShadow final : public Shadow {
 public:
  WatchedShadow(const Subject& subject, bool is_exhaustive);

  // Null if the array is not measured, since it only holds the elements of others.
  const Tally* Find(const Instruction& op, int array) const;
  double RunsOf(const Computation& computation) const;

 private:
  struct Watched {
    Shadowed array;
    Instruction* choice;
    Tally* tally;
  };
  struct Visits {
    std::vector<Watched> watched;  // Those that are to be sampled.
    std::vector<Tally*> tallies;
    double weight = 1;  // The runs that the present one stands for.
    double runs = 1;
  };

  void AddShadows(Builder& b, ShadowStep& step) override;
  void AfterCallee(Builder& b, const Computation& computation) override;
  void AfterEntry(Builder& b) override;
  void WatchEntry(Builder& b);
  void Watch(Builder& b, Sampler& sampler, const Watched& watched, const Visits& visits);

  const Computation* entry_;
  bool is_exhaustive_;
  int64_t watched_ops_ = 1;
  std::optional<Sampler> entry_sampler_;
  absl::node_hash_map<std::pair<const Instruction*, int>, Tally> tallies_;
  absl::node_hash_map<const Computation*, Visits> visits_;
};

}  // namespace hlojit
