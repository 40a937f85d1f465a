#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "hlojit/tools/lab/diagnosis/blind_spots.h"
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"
#include "hlojit/tools/lab/diagnosis/statistics.h"
#include "hlojit/tools/lab/number_format.h"

namespace hlojit {

// What one array of one instruction has held, over all its runs.
struct Tally {
  InstructionPlace place;
  const void* identity = nullptr;  // The same for all that came of one instruction.
  NumberFormat format;
  bool is_exact = false;       // It only picks among its operands, so `local` means nothing.
  bool is_carried = false;     // It feeds itself on a loop's next trip.
  bool is_followed = true;     // Otherwise its shadow is only its own value.
  bool makes_choices = false;  // Its local value may then be another right answer than the shadow.
  std::optional<InstructionPlace> blind_spot;  // The op that hides some of its total error.

  Statistics seen;
  int64_t runs = 0;
  double terms = 0;  // For a sum, what `magnitude` would be if nothing cancelled.
};

// The shadows are the module's values, computed in f64 throughout.
class Shadow final : public ShadowBuilder {
 public:
  explicit Shadow(const RunOptions& options) : options_(options) {}

  const std::deque<Tally>& instructions() const { return instructions_; }
  const std::map<int, Tally>& results() const { return results_; }

 private:
  Instruction* BuildShadow(Builder& b, const Step& step) override;
  void OnResult(Builder& b, int index, const Instruction& op, Instruction* result,
                Instruction* shadow) override;
  void BeforeEntry(const Module& module) override { blind_spots_.emplace(module); }
  void BeforeLoop(Builder&, const Instruction& loop) override;

  // Null if the shadow cannot follow the op.
  Instruction* Follow(Builder& b, const Step& step);
  std::optional<InstructionPlace> BlindSpotOf(const Instruction& op, size_t leaf) const;
  Instruction* OnRoundedOperands(Builder& b, const Step& step);
  // `arrays` are the value, the shadow and the local value. `terms` may be null.
  void Watch(Builder& b, Tally& tally, lowering::Values arrays, Instruction* terms);

  RunOptions options_;
  std::optional<BlindSpots> blind_spots_;
  std::deque<Tally> instructions_;
  std::map<int, Tally> results_;
  absl::flat_hash_set<const Instruction*> carried_;
};

}  // namespace hlojit
