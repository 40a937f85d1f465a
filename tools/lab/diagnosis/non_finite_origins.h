#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"

namespace hlojit {

// Finds the instruction at which a NaN or an infinity in the results first arose.
//
// The shadow of such an element is a stamp, which numbers its origin. In `y = log(x) * w`, a
// negative x gets a new stamp at the log, and y inherits it. Where several stamps meet, the lowest
// goes on. That is the earliest, except that deliberate ones come last: constants, and infinite
// arguments.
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
                Instruction* shadow) override;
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
