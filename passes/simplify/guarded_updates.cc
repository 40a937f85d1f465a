// A choice between an array and an update of it is a choice only where they differ. In
//
//   y = select(p, dynamic-update-slice(x, row, i), x)
//
// which is `where(p, x.at[i].set(row), x)`, and also every update in a loop under vmap, both arrays
// would be written whole. An update of a select touches one row, in place:
//
//   y = dynamic-update-slice(x, select(p[i], row, x[i]), i)
#include <cstdint>
#include <optional>
#include <vector>

#include "hlojit/passes/lowering/scatters.h"
#include "hlojit/passes/simplify/rules.h"

namespace hlojit {
namespace {

// How many updates of one array a select looks behind.
constexpr size_t kMaxUpdates = 16;

bool IsUpdate(const Instruction& op) {
  return op.is(Opcode::kDynamicUpdateSlice) || (op.is(Opcode::kScatter) && op.shape().is_array());
}

// The elements that `update` puts into its operand.
Instruction* Written(const Instruction& update) {
  return update.operand(update.is(Opcode::kScatter) ? 2 : 1);
}

// The elements of `array` in the places that `update` writes.
Instruction* ReadWindows(const Instruction& update, Instruction* array, Builder& b) {
  return update.is(Opcode::kScatter)
             ? b.Gather(array, update.operand(1), MatchingGather(update))
             : b.DynamicSlice(array, update.operands().subspan(2), Written(update)->dims());
}

// `array` with `values` in those places.
Instruction* WriteWindows(const Instruction& update, Instruction* array, Instruction* values,
                          Builder& b) {
  if (update.is(Opcode::kDynamicUpdateSlice)) {
    return b.DynamicUpdateSlice(array, values, update.operands().subspan(2));
  }
  Builder overwrite = b.NewComputation("overwrite");
  overwrite.Parameter(Shape(array->type()));
  return b.Scatter(array, update.operand(1), values, update.attrs<ScatterAttrs>(),
                   overwrite.Finish(overwrite.Parameter(Shape(array->type()))));
}

// The updates that lead from `base` to `updated`, if they are few and write little of it.
std::optional<std::vector<const Instruction*>> UpdatesBetween(const Instruction* base,
                                                              const Instruction* updated) {
  std::vector<const Instruction*> updates;
  int64_t written = 0;
  for (; updated != base; updated = updated->operand(0)) {
    if (!IsUpdate(*updated) || updates.size() == kMaxUpdates) return std::nullopt;
    updates.push_back(updated);
    written += Written(*updated)->shape().element_count();
  }
  return IsSmallPart(written, *base) ? std::optional(updates) : std::nullopt;
}

// The two sides of a select, in either order.
struct Choice {
  Instruction* predicate;
  Instruction* updated;
  Instruction* other;
  bool updated_if;

  Instruction* Select(Instruction* p, Instruction* from_updated, Instruction* from_other,
                      Builder& b) const {
    return updated_if ? b.Select(p, from_updated, from_other)
                      : b.Select(p, from_other, from_updated);
  }
  Instruction* PredicateAt(const Instruction& update, Builder& b) const {
    return predicate->shape().is_scalar() ? predicate : ReadWindows(update, predicate, b);
  }
};

// One side is a single slice update of x. The other is x, or has updates of its own, which are then
// left to the select that this builds.
Instruction* SelectBeforeUpdate(const Choice& choice, Builder& b) {
  const Instruction& update = *choice.updated;
  if (!update.is(Opcode::kDynamicUpdateSlice)) return nullptr;
  Instruction* x = update.operand(0);
  if (!UpdatesBetween(x, choice.other)) return nullptr;
  Instruction* rest = x == choice.other ? x : choice.Select(choice.predicate, x, choice.other, b);
  Instruction* window = choice.Select(choice.PredicateAt(update, b), Written(update),
                                      ReadWindows(update, rest, b), b);
  return WriteWindows(update, rest, window, b);
}

// One side comes from the other by any updates, of which the later may read what the earlier wrote.
// So they all happen, and the old elements are then put back where the predicate wants them.
Instruction* UndoUpdates(const Choice& choice, Builder& b) {
  const auto updates = UpdatesBetween(choice.other, choice.updated);
  if (!updates) return nullptr;
  Instruction* result = choice.updated;
  for (const Instruction* update : *updates) {
    Instruction* window =
        choice.Select(choice.PredicateAt(*update, b), ReadWindows(*update, result, b),
                      ReadWindows(*update, choice.other, b), b);
    result = WriteWindows(*update, result, window, b);
  }
  return result;
}

}  // namespace

Instruction* SimplifyGuardedUpdate(Instruction& select, Builder& b) {
  for (const auto rewrite : {SelectBeforeUpdate, UndoUpdates}) {
    for (const int side : {1, 2}) {
      const Choice choice = {select.operand(0), select.operand(side), select.operand(3 - side),
                             side == 1};
      if (!IsUpdate(*choice.updated) || choice.updated->uses().size() > 1) continue;
      if (Instruction* simpler = rewrite(choice, b)) return simpler;
    }
  }
  return nullptr;
}

}  // namespace hlojit
