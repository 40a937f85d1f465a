#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"

namespace hlojit {

// The companion of a NaN or an infinity is a stamp, which says where it was born. Where several
// meet, the lowest stamp goes on: the earliest, except that the deliberate ones come last. Those
// are constants and the arguments' infinities.
class NonFiniteOrigins final : public ShadowBuilder {
 public:
  // Of those that reach a result.
  std::optional<NonFiniteBirth> First() const;

 private:
  static constexpr double kFinite = std::numeric_limits<double>::infinity();

  struct Site {
    InstructionPlace place;
    bool is_constant;
    bool is_argument;
  };
  struct FirstOccurrence {
    const Site* site;
    bool is_nan;
    std::vector<int64_t> trips;
  };

  Instruction* BuildShadow(Builder& b, const Step& step) override;
  void OnResult(Builder& b, int index, const Instruction& op, Instruction* result,
                Instruction* companion) override;
  void BeforeLoop(Builder& b, const Instruction& loop) override;
  void BeforeTest(Builder& b) override;
  void AfterLoop(Builder& b) override;

  // For each element of `result`, the lowest stamp that can have led to it.
  static Instruction* Inherited(Builder& b, const Step& step, Instruction* result);
  void Stamp(const Site& site, const CustomCall& call);
  const FirstOccurrence& OriginOf(double stamp) const;

  absl::flat_hash_set<const Instruction*> constants_;
  std::deque<Site> sites_;
  std::vector<int64_t> trips_;
  std::vector<FirstOccurrence> origins_;
  double first_ = kFinite;
};

}  // namespace hlojit
