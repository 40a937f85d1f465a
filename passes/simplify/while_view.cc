#include "hlojit/passes/simplify/while_view.h"

#include <algorithm>

namespace hlojit {
namespace {

bool ReadsSlotBySlot(const Computation* computation) {
  return std::ranges::all_of(computation->parameter(0)->uses(),
                             [](const Use& use) { return use.user->is(Opcode::kGetTupleElement); });
}

}  // namespace

std::optional<WhileView> WhileView::Of(const Instruction& instruction) {
  const bool has_form = instruction.is(Opcode::kWhile) &&
                        instruction.operand(0)->is(Opcode::kTuple) &&
                        instruction.callee(0)->root()->is(Opcode::kTuple) &&
                        std::ranges::all_of(instruction.callees(), ReadsSlotBySlot);
  if (!has_form || instruction.HasSideEffect()) return std::nullopt;
  return WhileView(instruction);
}

std::optional<int> WhileView::SlotReadBy(const Instruction& instruction) {
  if (!instruction.is(Opcode::kGetTupleElement) ||
      !instruction.operand(0)->is(Opcode::kParameter)) {
    return std::nullopt;
  }
  return instruction.attrs<TupleIndexAttrs>().index;
}

LoopCopier::LoopCopier(const Computation& source, InstructionSpan slots, const Builder& b)
    : source_(source), target_(b.computation()), copies_(source.id_limit()) {
  for (const Use& read : source.parameter(0)->uses()) {
    Substitute(*read.user, slots[*WhileView::SlotReadBy(*read.user)]);
  }
}

std::vector<Instruction*> LoopCopier::Copy(InstructionSpan wanted) {
  std::vector<bool> needed(source_.id_limit());
  std::vector<const Instruction*> pending(wanted.begin(), wanted.end());
  while (!pending.empty()) {
    const Instruction* original = pending.back();
    pending.pop_back();
    if (needed[original->id()] || copies_[original->id()] != nullptr) continue;
    needed[original->id()] = true;
    pending.insert(pending.end(), original->operands().begin(), original->operands().end());
  }
  const auto copies_of = [&](InstructionSpan originals) {
    std::vector<Instruction*> copies;
    for (const Instruction* original : originals) copies.push_back(copies_[original->id()]);
    return copies;
  };
  for (const Instruction* original : source_.PostOrder()) {
    if (!needed[original->id()]) continue;
    Substitute(*original, target_.AddClone(*original, copies_of(original->operands())));
  }
  return copies_of(wanted);
}

}  // namespace hlojit
