#include "hlojit/tools/lab/diagnosis/blind_spots.h"

#include <algorithm>

#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/wide/ops.h"

namespace hlojit {
namespace {

using enum Opcode;

bool Hides(const Instruction& op) {
  if (wide::CanFollow(op)) return false;
  // What the host gives for no floats, such as the next batch, is as good as an argument.
  if (op.is(kCustomCall)) return HasInexact(op.shape()) && HasInexact(TupleOfShapes(op.operands()));
  const Instruction& x = *op.operand(0);
  const bool is_given = x.is(kParameter) && &x.parent() == x.parent().parent().entry();
  return HasInexact(x.shape()) && !is_given && !x.is(kConstant);
}

// Returns whether that changes `into`.
template <typename Causes>
bool Merge(Causes& into, const Causes& from) {
  bool changed = false;
  for (size_t i = 0; i < into.size(); ++i) {
    changed |= into[i] == nullptr && from[i] != nullptr;
    if (into[i] == nullptr) into[i] = from[i];
  }
  return changed;
}

}  // namespace

BlindSpots::BlindSpots(const Module& module) {
  if (lowering::AnyInstruction(module, Hides)) Trace(*module.entry(), {});
}

const Instruction* BlindSpots::Behind(const Instruction& op, size_t leaf) const {
  const auto found = causes_.find(&op);
  return found != causes_.end() ? found->second[leaf] : nullptr;
}

BlindSpots::Causes BlindSpots::Trace(const Computation& computation, const Causes& parameter) {
  for (const Instruction* op : computation.PostOrder()) {
    causes_.try_emplace(op, op->shape().Leaves().size());
    const Causes found = op->is(kParameter) && !parameter.empty() ? parameter : Of(*op);
    Merge(causes_[op], found);
  }
  return causes_[computation.root()];
}

BlindSpots::Causes BlindSpots::Of(const Instruction& op) {
  Causes causes = causes_[&op];
  if (op.is(kTuple) || op.is(kOptBarrier)) {
    auto next = causes.begin();
    for (const Instruction* x : op.operands()) next = std::ranges::copy(causes_[x], next).out;
  } else if (op.is(kGetTupleElement)) {
    const int first = op.operand(0)->shape().LeavesBefore(op.attrs<TupleIndexAttrs>().index);
    std::copy_n(causes_[op.operand(0)].begin() + first, causes.size(), causes.begin());
  } else if (op.is(kWhile)) {
    Merge(causes, causes_[op.operand(0)]);
    while (Merge(causes, Trace(*op.callee(0), causes))) {
    }
    Trace(*op.callee(1), causes);
  } else if (op.is(kConditional)) {
    for (int i = 1; i < op.operand_count(); ++i) {
      Merge(causes, Trace(*op.callee(i - 1), Causes(causes_[op.operand(i)])));
    }
  } else if (op.type() != ElementType::kPred) {  // The shadow takes the module's decisions anyway.
    const Instruction* cause = Hides(op) ? &op : nullptr;
    // Beside floats, an integer is an index. Only a conversion makes a float of it.
    const bool reads_integers = !HasInexact(op.shape()) || op.operand_count() == 1;
    for (const Instruction* x : op.operands()) {
      if (!reads_integers && !HasInexact(x->shape())) continue;
      for (const Instruction* earlier : causes_[x]) cause = earlier != nullptr ? earlier : cause;
    }
    std::ranges::fill(causes, cause);
  }
  return causes;
}

}  // namespace hlojit
