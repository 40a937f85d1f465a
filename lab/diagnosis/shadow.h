#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "hlojit/lab/diagnosis/accompanist.h"
#include "hlojit/lab/number_format.h"

namespace hlojit {

// How far some values are from the shadow's, where that is finite.
struct Deviation {
  void Add(double value, double shadow);

  double distance = 0;  // Summed over the finite values.
  bool has_non_finite = false;
};

// What one array of one instruction has held, over all its runs.
struct Tally {
  InstructionPlace place;
  const void* identity = nullptr;  // The same for all that came of one instruction.
  NumberFormat format;
  bool is_exact = false;    // It only picks among its operands, so `local` means nothing.
  bool is_carried = false;  // It feeds itself on a loop's next trip.

  int64_t runs = 0;
  int64_t elements = 0;
  double magnitude = 0;  // The sum of the shadow's.
  double terms = 0;      // For a sum, what `magnitude` would be if nothing cancelled.
  Deviation total;
  Deviation local;  // Of the op on the shadow's operands, rounded.
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
  int64_t overflows = 0;
  int64_t underflows = 0;
  int64_t nans = 0;
  int64_t non_finite = 0;
};

// The companions are the module's values, computed in f64 throughout.
class Shadow final : public Accompanist {
 public:
  const std::deque<Tally>& instructions() const { return instructions_; }
  const std::map<int, Tally>& results() const { return results_; }

 private:
  Instruction* Accompany(Builder& b, const Step& step) override;
  void OnResult(Builder& b, int index, Instruction* result, Instruction* companion) override;
  void BeforeLoop(Builder&, const Instruction& loop) override;

  Instruction* OnRoundedOperands(Builder& b, const Step& step);
  // `arrays` are the value, the shadow and the local value. `terms` may be null.
  void Watch(Builder& b, Tally& tally, lowering::Values arrays, Instruction* terms);

  std::deque<Tally> instructions_;
  std::map<int, Tally> results_;
  absl::flat_hash_set<const Instruction*> carried_;
};

}  // namespace hlojit
