// A sum is -0.0 only if both of its terms are. So a total that starts from 0.0 never is, whatever
// is added to it. For a loop's state that takes induction: we suppose that no slot can hold -0.0,
// and give that up for each slot whose first or next value can, until nothing changes.
#include "hlojit/passes/simplify/negative_zeros.h"

#include <algorithm>

#include "hlojit/hlo/match.h"
#include "hlojit/passes/simplify/while_view.h"

namespace hlojit {
namespace {

// Each round visits the whole module, and a delay line would need one for each slot.
constexpr int kMaxRounds = 8;

}  // namespace

std::optional<std::pair<Instruction*, Instruction*>> AsSum(Instruction& op) {
  Instruction* x = nullptr;
  Instruction* y = nullptr;
  if (Match(op, m::Add(m::Any(&x), m::Any(&y)))) {
    const bool is_plain = IsInteger(op.type()) || (IsFloat(op.type()) && BitWidth(op.type()) >= 16);
    return is_plain ? std::optional(std::pair(x, y)) : std::nullopt;
  }
  const bool is_widened =
      Match(op, m::Convert(m::Add(m::Convert(m::Any(&x)), m::Convert(m::Any(&y))))) &&
      IsFloat(op.type()) && BitWidth(op.type()) == 16 && x->type() == op.type() &&
      y->type() == op.type() && op.operand(0)->type() == ElementType::kF32;
  return is_widened ? std::optional(std::pair(x, y)) : std::nullopt;
}

bool IsScatterAdd(const Instruction& op) {
  if (!op.is(Opcode::kScatter) || op.shape().is_tuple()) return false;
  const auto terms = AsSum(*op.callee()->root());
  return terms && terms->first != terms->second && terms->first->is(Opcode::kParameter) &&
         terms->second->is(Opcode::kParameter);
}

NegativeZeros::NegativeZeros(const Module& module) {
  const std::vector<Computation*> computations = CalleesFirst({module.entry()});
  std::vector<const Computation*> called_otherwise;
  for (const Computation* computation : computations) {
    values_[computation].resize(computation->id_limit());
    for (const Instruction* op : computation->PostOrder()) {
      const std::optional<WhileView> loop = WhileView::Of(*op);
      if (loop) slots_[&loop->body()].resize(loop->slot_count());
      for (const Computation* callee : op->callees().subspan(loop ? 1 : 0)) {
        called_otherwise.push_back(callee);
      }
    }
  }
  for (const Computation* computation : called_otherwise) slots_.erase(computation);
  bool changed = true;
  for (int round = 0; changed; ++round) {
    if (round == kMaxRounds) slots_.clear();
    changed = false;
    for (const Computation* computation : computations) changed |= Propagate(*computation);
  }
}

bool NegativeZeros::Propagate(const Computation& computation) {
  bool changed = false;
  std::vector<bool>& values = values_.at(&computation);
  for (Instruction* op : computation.PostOrder()) {
    if (op->is(Opcode::kWhile)) changed |= Enter(*op->callee(0), op->operand(0)->operands());
    values[op->id()] = Derive(*op);
  }
  return Enter(computation, computation.root()->operands()) || changed;
}

bool NegativeZeros::Enter(const Computation& body, InstructionSpan state) {
  const auto slots = slots_.find(&body);
  if (slots == slots_.end()) return false;
  bool changed = false;
  for (size_t slot = 0; slot < state.size(); ++slot) {
    if (slots->second[slot] || !MayBeIn(*state[slot])) continue;
    slots->second[slot] = true;
    changed = true;
  }
  return changed;
}

bool NegativeZeros::Derive(Instruction& op) const {
  if (!op.shape().is_array() || IsComplex(op.type())) return true;
  if (!IsFloat(op.type())) return false;
  if (op.is(Opcode::kConstant)) return !SplatValue(op) || Match(op, m::Splat(-0.0L));
  if (const auto terms = AsSum(op)) return MayBeIn(*terms->first) && MayBeIn(*terms->second);
  if (IsScatterAdd(op)) return MayBeIn(*op.operand(0));
  const bool only_picks = op.has(kMovesData) || op.is(Opcode::kSelect) ||
                          (op.is(Opcode::kScatter) && op.callee()->root()->is(Opcode::kParameter));
  if (only_picks) {
    return std::ranges::any_of(op.operands(), [&](const Instruction* x) { return MayBeIn(*x); });
  }
  if (!op.is(Opcode::kGetTupleElement)) return true;
  const Instruction& state = *op.operand(0);
  if (!state.is(Opcode::kWhile) && !state.is(Opcode::kParameter)) return true;
  const auto slots = slots_.find(state.is(Opcode::kWhile) ? state.callee(0) : &op.parent());
  return slots == slots_.end() || slots->second[op.attrs<TupleIndexAttrs>().index];
}

}  // namespace hlojit
