#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "hlojit/lab/diagnosis/accompanist.h"
#include "hlojit/lab/diagnosis/statistics.h"
#include "hlojit/lab/number_format.h"

namespace hlojit {

// What one array of one instruction has held, over all its runs.
struct Tally {
  InstructionPlace place;
  const void* identity = nullptr;  // The same for all that came of one instruction.
  NumberFormat format;
  bool is_exact = false;    // It only picks among its operands, so `local` means nothing.
  bool is_carried = false;  // It feeds itself on a loop's next trip.

  Statistics seen;
  int64_t runs = 0;
  double terms = 0;  // For a sum, what `magnitude` would be if nothing cancelled.
};

// The companions are the module's values, computed in f64 throughout.
class Shadow final : public Accompanist {
 public:
  explicit Shadow(const RunOptions& options) : options_(options) {}

  const std::deque<Tally>& instructions() const { return instructions_; }
  const std::map<int, Tally>& results() const { return results_; }

 private:
  Instruction* Accompany(Builder& b, const Step& step) override;
  void OnResult(Builder& b, int index, Instruction* result, Instruction* companion) override;
  void BeforeLoop(Builder&, const Instruction& loop) override;

  Instruction* OnRoundedOperands(Builder& b, const Step& step);
  // `arrays` are the value, the shadow and the local value. `terms` may be null.
  void Watch(Builder& b, Tally& tally, lowering::Values arrays, Instruction* terms);

  RunOptions options_;
  std::deque<Tally> instructions_;
  std::map<int, Tally> results_;
  absl::flat_hash_set<const Instruction*> carried_;
};

}  // namespace hlojit
