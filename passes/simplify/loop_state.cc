// Removes the slots of a loop's state that need not be there: those that nothing reads, those that
// hold one constant, and those that always equal another.
//
// Equal slots are found by induction. In `(i, j) = (0, 0); while (...) (i, j) = (i + 1, j + 1)`, i
// and j start equal, so we assume that they are, and check that the body then gives them equal next
// values. Slots for which it does not are parted, and we check the rest again.
#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/passes/rewriter.h"
#include "hlojit/passes/simplify/rules.h"
#include "hlojit/passes/simplify/simplify.h"
#include "hlojit/passes/simplify/value_numbering.h"
#include "hlojit/passes/simplify/while_view.h"

namespace hlojit {
namespace {

// Each refinement numbers the whole body, and a delay line would need one for each slot.
constexpr int kMaxRefinements = 4;

// For each slot, the first one with the same key.
template <typename KeyOf>
DimVector GroupSlots(const WhileView& loop, KeyOf key_of) {
  absl::flat_hash_map<decltype(key_of(0)), int> first;
  DimVector leaders;
  for (int slot = 0; slot < loop.slot_count(); ++slot) {
    leaders.push_back(first.try_emplace(key_of(slot), slot).first->second);
  }
  return leaders;
}

// For each slot, the first that equals it on every trip. Supposes that slots which start equal stay
// so, and parts them until the body bears that out. This is what unites JAX's twin counters.
DimVector FindEqualSlots(const WhileView& loop) {
  DimVector distinct = Sequence(loop.slot_count());
  DimVector leaders = GroupSlots(loop, [&](int slot) { return loop.initial()[slot]; });
  for (int i = 0; i < kMaxRefinements && leaders != distinct; ++i) {
    std::vector<Instruction*> values(loop.body().id_limit());
    std::vector<Instruction*> first_read(loop.slot_count());
    for (const Use& read : loop.body().parameter(0)->uses()) {
      Instruction*& first = first_read[leaders[*WhileView::SlotReadBy(*read.user)]];
      if (first == nullptr) first = read.user;
      values[read.user->id()] = first;
    }
    values = FindLeaders(loop.body(), std::move(values));
    DimVector refined = GroupSlots(
        loop, [&](int slot) { return std::pair(leaders[slot], values[loop.next()[slot]->id()]); });
    if (refined == leaders) return leaders;
    leaders = std::move(refined);
  }
  return distinct;
}

// Whether the value can be made anywhere at no cost.
bool IsFree(const Instruction& value) {
  return value.is(Opcode::kConstant) || value.is(Opcode::kIota) ||
         (value.is(Opcode::kBroadcast) && value.operand(0)->is(Opcode::kConstant));
}

Instruction* CopyFree(const Instruction& value, Builder& b) {
  if (!value.is(Opcode::kBroadcast)) return b.computation().AddClone(value, {});
  return b.computation().AddClone(value, {CopyFree(*value.operand(0), b)});
}

class StateSimplifier {
 public:
  StateSimplifier(Instruction& instruction, const WhileView& loop)
      : instruction_(instruction), loop_(loop), leaders_(FindEqualSlots(loop)) {}

  Instruction* Rewrite(Builder& b) {
    const std::vector<bool> used = FindUsedResults();
    FindKeptSlots(used);
    bool passes_through = false;
    for (int slot = 0; slot < loop_.slot_count(); ++slot) {
      passes_through |= used[slot] && loop_.IsInvariant(slot);
    }
    if (kept_.size() == loop_.slot_count() && !passes_through) return nullptr;

    Instruction* initial = b.Tuple(Kept(loop_.initial()));
    Builder test = b.NewComputation(loop_.condition().name());
    test.Finish(
        Enter(loop_.condition(), initial->shape(), test).Copy({loop_.condition().root()})[0]);
    Builder body = b.NewComputation(loop_.body().name());
    body.Finish(body.Tuple(Enter(loop_.body(), initial->shape(), body).Copy(Kept(loop_.next()))));
    test.computation().RemoveDeadInstructions();
    body.computation().RemoveDeadInstructions();

    std::vector<Instruction*> results =
        Spread(b.While(&test.computation(), &body.computation(), initial), b);
    for (int slot = 0; slot < loop_.slot_count(); ++slot) {
      // Where there is no result, either nothing reads it or it never changed.
      if (results[slot] == nullptr || loop_.IsInvariant(leaders_[slot])) {
        results[slot] = loop_.initial()[slot];
      }
    }
    return b.Tuple(results);
  }

 private:
  bool IsConstant(int slot) const {
    return loop_.IsInvariant(slot) && IsFree(*loop_.initial()[slot]);
  }

  std::vector<bool> FindUsedResults() const {
    std::vector<bool> used(loop_.slot_count(), instruction_.parent().root() == &instruction_);
    for (const Use& use : instruction_.uses()) {
      if (!use.user->is(Opcode::kGetTupleElement)) return std::vector<bool>(used.size(), true);
      if (use.user->uses().empty() && use.user != use.user->parent().root()) continue;
      used[use.user->attrs<TupleIndexAttrs>().index] = true;
    }
    return used;
  }

  // Keeps the slots that the condition or a used result depends on.
  void FindKeptSlots(const std::vector<bool>& used) {
    std::vector<bool> keep(loop_.slot_count());
    std::vector<const Instruction*> pending;
    const auto need = [&](int slot) {
      if (IsConstant(leaders_[slot])) return;
      keep[leaders_[slot]] = true;
      pending.push_back(loop_.next()[leaders_[slot]]);
    };
    for (int slot = 0; slot < loop_.slot_count(); ++slot) {
      if (used[slot] && !loop_.IsInvariant(leaders_[slot])) need(slot);
    }
    for (const Use& read : loop_.condition().parameter(0)->uses()) {
      if (read.user->uses().empty() && read.user != loop_.condition().root()) continue;
      need(*WhileView::SlotReadBy(*read.user));
    }
    std::vector<bool> seen(loop_.body().id_limit());
    while (!pending.empty()) {
      const Instruction* value = pending.back();
      pending.pop_back();
      if (seen[value->id()]) continue;
      seen[value->id()] = true;
      if (const std::optional<int> slot = WhileView::SlotReadBy(*value)) need(*slot);
      pending.insert(pending.end(), value->operands().begin(), value->operands().end());
    }
    for (int slot = 0; slot < loop_.slot_count(); ++slot) {
      if (keep[slot]) kept_.push_back(slot);
    }
  }

  std::vector<Instruction*> Kept(InstructionSpan slots) const {
    std::vector<Instruction*> kept;
    for (const int slot : kept_) kept.push_back(slots[slot]);
    return kept;
  }

  // The value of each old slot, given the new state; null for those that are gone.
  std::vector<Instruction*> Spread(Instruction* state, Builder& b) const {
    std::vector<Instruction*> slots(loop_.slot_count());
    for (size_t i = 0; i < kept_.size(); ++i) slots[kept_[i]] = b.GetTupleElement(state, i);
    for (int slot = 0; slot < loop_.slot_count(); ++slot) {
      const bool is_own_constant = leaders_[slot] == slot && IsConstant(slot);
      slots[slot] = is_own_constant ? CopyFree(*loop_.initial()[slot], b) : slots[leaders_[slot]];
    }
    return slots;
  }

  LoopCopier Enter(const Computation& old, const Shape& state, Builder& b) const {
    return LoopCopier(old, Spread(b.Parameter(state, "state"), b), b);
  }

  Instruction& instruction_;
  const WhileView& loop_;
  DimVector leaders_;
  std::vector<int> kept_;
};

Instruction* SimplifyState(Instruction& instruction, Builder& b) {
  const std::optional<WhileView> loop = WhileView::Of(instruction);
  return loop ? StateSimplifier(instruction, *loop).Rewrite(b) : nullptr;
}

}  // namespace

absl::StatusOr<bool> SimplifyLoopState(Module& module) {
  if (!CanSimplify(module)) return false;
  return RewriteOnce(module, {SkipTuple, SimplifyState});
}

}  // namespace hlojit
