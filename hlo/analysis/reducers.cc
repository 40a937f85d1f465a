#include "hlojit/hlo/analysis/reducers.h"

#include <algorithm>

namespace hlojit {

std::optional<std::vector<Opcode>> PlainOps(const Computation& reducer) {
  Instruction* const root = reducer.root();
  const InstructionSpan results =
      root->is(Opcode::kTuple) ? root->operands() : InstructionSpan(&root, 1);
  if (reducer.parameters().size() != 2 * results.size()) return std::nullopt;
  std::vector<Opcode> opcodes;
  for (const Instruction* result : results) {
    if (result->operand_count() != 2 || !result->has(kElementwise)) return std::nullopt;
    const auto is_in_place = [&](int first) {
      return result->operand(first) == reducer.parameters()[opcodes.size()] &&
             result->operand(1 - first) == reducer.parameters()[results.size() + opcodes.size()];
    };
    if (!is_in_place(0) && !(result->has(kCommutative) && is_in_place(1))) return std::nullopt;
    opcodes.push_back(result->opcode());
  }
  return opcodes;
}

std::optional<Opcode> PlainBinaryOp(const Computation& reducer) {
  return !reducer.root()->is(Opcode::kTuple) && PlainOps(reducer)
             ? std::optional(reducer.root()->opcode())
             : std::nullopt;
}

bool AddsFloats(const Computation& reducer) {
  std::vector<bool> is_seen(reducer.id_limit());
  for (std::vector<const Instruction*> pending = {reducer.root()}; !pending.empty();) {
    const Instruction& op = *pending.back();
    pending.pop_back();
    // A sum that is only compared does not become part of the total.
    if (is_seen[op.id()] || op.is(Opcode::kCompare)) continue;
    is_seen[op.id()] = true;
    if ((op.is(Opcode::kAdd) && IsFloat(ComponentType(op.type()))) ||
        std::ranges::any_of(op.callees(), [](const Computation* c) { return AddsFloats(*c); })) {
      return true;
    }
    pending.insert(pending.end(), op.operands().begin(), op.operands().end());
  }
  return false;
}

}  // namespace hlojit
