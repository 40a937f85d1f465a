// What the passes on while loops share.
#pragma once

#include <optional>
#include <vector>

#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// A while loop in the form that lowering gives it: its state is a tuple of slots, built by tuple
// instructions and read only slot by slot. Its computations may be shared, so passes build new
// ones.
class WhileView {
 public:
  // Nothing for any other instruction, or for a loop with side effects, which must keep its place.
  static std::optional<WhileView> Of(const Instruction& instruction);
  // The slot that an instruction of a body or a condition reads, if it is such a read.
  static std::optional<int> SlotReadBy(const Instruction& instruction);

  const Computation& body() const { return *loop_->callee(0); }
  const Computation& condition() const { return *loop_->callee(1); }
  InstructionSpan initial() const { return loop_->operand(0)->operands(); }
  InstructionSpan next() const { return body().root()->operands(); }
  int slot_count() const { return loop_->operand(0)->operand_count(); }
  bool IsInvariant(int slot) const { return SlotReadBy(*next()[slot]) == slot; }

 private:
  explicit WhileView(const Instruction& loop) : loop_(&loop) {}
  const Instruction* loop_;
};

// Copies parts of a body or a condition to where a builder builds, each instruction at most once.
class LoopCopier {
 public:
  // `slots` stand for the state; those that the copied parts do not read may be null.
  LoopCopier(const Computation& source, InstructionSpan slots, const Builder& b);

  void Substitute(const Instruction& original, Instruction* copy) { copies_[original.id()] = copy; }
  // The copies of `wanted`, with whatever they need.
  std::vector<Instruction*> Copy(InstructionSpan wanted);

 private:
  const Computation& source_;
  Computation& target_;
  std::vector<Instruction*> copies_;
};

}  // namespace hlojit
