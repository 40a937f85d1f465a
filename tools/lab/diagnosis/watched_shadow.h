#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "hlojit/tools/lab/diagnosis/sampler.h"
#include "hlojit/tools/lab/diagnosis/shadow.h"

namespace hlojit {

// A shadow that also measures what each instruction computes. A large module's large arrays and
// long loops are sampled, unless `is_exhaustive`.
class WatchedShadow final : public Shadow {
 public:
  WatchedShadow(const Subject& subject, bool is_exhaustive);

  // Null if the array is not measured, since it only holds the elements of others.
  const Tally* Find(const Instruction& op, int array) const;
  double RunsOf(const Computation& computation) const;
  // The decisions that would have come out otherwise by the shadows, in the order in which they
  // first did. Only those on few elements are watched, since those steer the rest.
  const std::vector<const Instruction*>& disputed() const { return disputed_; }

 private:
  struct Watched {
    Shadowed array;
    Instruction* choice;
    Tally* tally;
  };
  struct Visits {
    std::vector<Watched> watched;  // Those that are to be sampled.
    std::vector<Tally*> tallies;
    std::vector<const Instruction*> decisions;
    lowering::Values disputes;  // For each of those, a pred.
    double weight = 1;          // The runs that the present one stands for.
    double runs = 1;
  };

  void AddShadows(Builder& b, ShadowStep& step) override;
  void AfterCallee(Builder& b, const Computation& computation) override;
  void AfterEntry(Builder& b) override;
  double FirstRuns() const;
  void WatchDecision(Builder& b, const ShadowStep& step);
  void ReportDisputes(Builder& b, const Visits& visits);
  void WatchEntry(Builder& b);
  void Watch(Builder& b, Sampler& sampler, const Watched& watched, const Visits& visits);

  const Computation* entry_;
  bool is_exhaustive_;
  int64_t watched_ops_ = 1;
  std::optional<Sampler> entry_sampler_;
  absl::node_hash_map<std::pair<const Instruction*, int>, Tally> tallies_;
  absl::node_hash_map<const Computation*, Visits> visits_;
  std::vector<const Instruction*> disputed_;
};

}  // namespace hlojit
