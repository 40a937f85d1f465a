#include "hlojit/hlo/computation.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"

namespace hlojit {
namespace {

int64_t NumberOf(const Instruction* parameter) { return parameter->attrs<ParameterAttrs>().number; }

}  // namespace

Instruction* Computation::Adopt(std::unique_ptr<Instruction> owned, Opcode opcode, Shape shape,
                                InstructionSpan operands, ComputationSpan callees) {
  Instruction* added = owned.get();
  added->opcode_ = opcode;
  added->id_ = id_limit();
  added->parent_ = this;
  added->shape_ = std::move(shape);
  added->operands_.assign(operands.begin(), operands.end());
  added->use_positions_.resize(operands.size());
  for (int i = 0; i < added->operand_count(); ++i) added->Link(i);
  added->callees_.assign(callees.begin(), callees.end());
  instructions_.push_back(std::move(owned));
  if (opcode == Opcode::kParameter && std::holds_alternative<ParameterAttrs>(added->attrs())) {
    parameters_.insert(std::ranges::upper_bound(parameters_, NumberOf(added), {}, NumberOf), added);
  }
  return added;
}

Instruction* Computation::Add(Opcode opcode, Shape shape, InstructionSpan operands, Attrs attrs,
                              ComputationSpan callees) {
  std::unique_ptr<Instruction> added(new Instruction);
  added->set_attrs(std::move(attrs));
  return Adopt(std::move(added), opcode, std::move(shape), operands, callees);
}

Instruction* Computation::AddClone(const Instruction& original, InstructionSpan operands) {
  std::unique_ptr<Instruction> clone(new Instruction);
  clone->attrs_ = original.attrs_;
  clone->call_options_ = original.call_options_;
  clone->name_ = original.name_;
  clone->origin_ = original.origin_;
  clone->opaque_attrs_ = original.opaque_attrs_;
  return Adopt(std::move(clone), original.opcode(), original.shape(), operands, original.callees());
}

Instruction* Computation::AddInlined(const Computation& other, InstructionSpan arguments) {
  const std::vector<Instruction*> order = other.PostOrder();
  const std::vector<bool> live = other.FindLive(order);
  std::vector<Instruction*> copies(other.id_limit());
  std::vector<Instruction*> operands;
  for (const Instruction* original : order) {
    if (!live[original->id()]) continue;
    operands.clear();
    for (const Instruction* operand : original->operands()) {
      operands.push_back(copies[operand->id()]);
    }
    copies[original->id()] = original->is(Opcode::kParameter) ? arguments[NumberOf(original)]
                                                              : AddClone(*original, operands);
  }
  return copies[other.root()->id()];
}

std::vector<Instruction*> Computation::PostOrder(InstructionSpan first) const {
  std::vector<Instruction*> order;
  order.reserve(instructions_.size());
  if (ids_are_in_post_order_ && first.empty()) {
    for (const auto& instruction : instructions_) order.push_back(instruction.get());
    return order;
  }
  std::vector<bool> seen(instructions_.size());
  // An explicit stack, since a chain can be a million instructions long.
  std::vector<std::pair<Instruction*, int>> stack;
  const auto push = [&](Instruction* instruction) {
    // An operand from another computation is for the verifier to report.
    if (instruction->parent_ != this || seen[instruction->id()]) return;
    seen[instruction->id()] = true;
    stack.emplace_back(instruction, 0);
  };
  for (size_t i = 0; i < first.size() + instructions_.size(); ++i) {
    push(i < first.size() ? first[i] : instructions_[i - first.size()].get());
    while (!stack.empty()) {
      auto& [instruction, next] = stack.back();
      if (next < instruction->operand_count()) {
        push(instruction->operand(next++));
      } else if (next < instruction->heirs_end_ - instruction->heirs_begin_) {
        push(instructions_[instruction->heirs_begin_ + next++].get());
      } else {
        order.push_back(instruction);
        stack.pop_back();
      }
    }
  }
  return order;
}

std::vector<bool> Computation::FindLive(InstructionSpan post_order) const {
  std::vector<bool> live(instructions_.size());
  for (size_t i = post_order.size(); i-- > 0;) {
    const Instruction* instruction = post_order[i];
    if (live[instruction->id()] || instruction == root_ || instruction->is(Opcode::kParameter) ||
        instruction->HasSideEffect()) {
      live[instruction->id()] = true;
      for (const Instruction* operand : instruction->operands()) live[operand->id()] = true;
    }
  }
  return live;
}

bool Computation::RemoveDeadInstructions(InstructionSpan first) {
  const std::vector<Instruction*> order = PostOrder(first);
  const std::vector<bool> live = FindLive(order);
  std::vector<std::unique_ptr<Instruction>> kept;
  for (Instruction* instruction : order) {
    if (live[instruction->id()]) {
      kept.push_back(std::move(instructions_[instruction->id()]));
      instruction->id_ = static_cast<int>(kept.size()) - 1;
    } else {
      for (int i = 0; i < instruction->operand_count(); ++i) instruction->Unlink(i);
    }
  }
  instructions_ = std::move(kept);
  ids_are_in_post_order_ = true;
  return instructions_.size() < order.size();
}

bool Computation::HasSideEffect() const {
  // Each callee once: computations that call the next one twice would take exponential time.
  std::vector<const Computation*> reached = {this};
  absl::flat_hash_set<const Computation*> seen;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const auto& instruction : reached[i]->instructions_) {
      if (instruction->IsSideEffect()) return true;
      for (const Computation* callee : instruction->callees()) {
        if (seen.insert(callee).second) reached.push_back(callee);
      }
    }
  }
  return false;
}

}  // namespace hlojit
