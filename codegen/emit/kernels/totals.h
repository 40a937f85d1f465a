// The running totals of an accumulation, and the ways to join them.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "hlojit/codegen/emit/kernels/value_emitter.h"
#include "hlojit/codegen/plan/loops/reduction_loops.h"
#include "hlojit/hlo/analysis/monoids.h"

namespace hlojit {

// A total is one value for each result, emitted in the innermost scope. Where the reducer has no
// known identity, a total that may hold no tap yet has one value more, which says so for each lane.
class Totals {
 public:
  // With `runs_backwards`, later taps are earlier elements.
  Totals(ValueEmitter& emitter, const Instruction& accumulation, bool runs_backwards = false);

  const std::optional<Monoid>& monoid() const { return monoid_; }
  bool is_float_sum() const;

  Values Empty(int64_t lanes);
  Values Initial(int64_t lanes);
  // `total`, of a reducer without an identity, with nothing in the lanes that `is_empty` marks.
  static Values EmptyWhere(llvm::Value* is_empty, Values total);
  // The total of the taps of both. It can say that it is empty if `earlier` can.
  Values Join(const Values& earlier, const Values& later);
  // The results in a total that is not empty.
  Values Results(Values total) const;

 private:
  llvm::Value* Repeat(const Literal& scalar, int64_t lanes);
  Values JoinResults(const Values& earlier, const Values& later);

  ValueEmitter& e_;
  const Instruction& op_;
  const bool runs_backwards_;
  const std::vector<Shape> results_;
  std::optional<Monoid> monoid_;
};

// Runs `loop` from `begin`, in a dimension of `length` taps.
Values EmitReductionLoop(ValueEmitter& emitter, const ReductionLoop& loop, llvm::Value* begin,
                         int64_t length, const Values& carried,
                         absl::FunctionRef<Values(llvm::Value* i, const Values&)> body);

// The reducer's results on two lists of values.
Values EmitCombine(ValueEmitter& emitter, const Computation& reducer, const Values& x,
                   const Values& y);
// For each pair, `on_true` where the condition holds and `on_false` elsewhere.
Values EmitSelect(ValueEmitter& emitter, llvm::Value* condition, Values on_true,
                  const Values& on_false);
// Lane i of each result is lane pick(i) of the value.
Values EmitShuffle(ValueEmitter& emitter, Values values, int64_t lanes,
                   absl::FunctionRef<int64_t(int64_t)> pick);

}  // namespace hlojit
