#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/hlo/instruction.h"

namespace hlojit {

class Module;

// A function: a graph of instructions, with numbered parameters and one root.
class Computation {
 public:
  Computation(Module& parent, std::string name) : parent_(&parent), name_(std::move(name)) {}
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;

  Module& parent() const { return *parent_; }
  const std::string& name() const { return name_; }

  Instruction* root() const { return root_; }
  void set_root(Instruction* root) { root_ = root; }
  // Ordered by number. The verifier checks that the numbers are 0 to n - 1.
  InstructionSpan parameters() const { return parameters_; }
  Instruction* parameter(int64_t i) const { return parameters_[i]; }

  // Adds an instruction as described, checking nothing. A Builder is the convenient way.
  Instruction* Add(Opcode opcode, Shape shape, InstructionSpan operands, Attrs attrs = {},
                   ComputationSpan callees = {});
  // A copy of `original`, which may belong to another computation, on other operands.
  Instruction* AddClone(const Instruction& original, InstructionSpan operands);
  // Copies what the root and the side effects of `other` need, with `arguments` in place of its
  // parameters, and returns the copy of its root.
  Instruction* AddInlined(const Computation& other, InstructionSpan arguments);

  // Every instruction, dead ones too, each after its operands and otherwise in the order added.
  // Side effects happen in this order. Those in `first` count as added before all others.
  std::vector<Instruction*> PostOrder(InstructionSpan first = {}) const;
  // Above every instruction's id, so that a vector can map instructions to facts.
  int id_limit() const { return static_cast<int>(instructions_.size()); }
  Instruction* instruction(int id) const { return instructions_[id].get(); }

  // Destroys the instructions that neither the root nor a side effect needs, parameters aside, and
  // renumbers the rest in PostOrder(first). Returns whether there were any.
  bool RemoveDeadInstructions(InstructionSpan first = {});

  bool HasSideEffect() const;

 private:
  friend class Instruction;
  friend class Module;
  friend std::vector<Computation*> CalleesFirst(ComputationSpan roots);

  // Completes an instruction that has only its attributes, and takes it over.
  Instruction* Adopt(std::unique_ptr<Instruction> owned, Opcode opcode, Shape shape,
                     InstructionSpan operands, ComputationSpan callees);
  // By id: whether the root, a side effect or the signature needs the instruction.
  std::vector<bool> FindLive(InstructionSpan post_order) const;

  Module* parent_;
  std::string name_;
  std::vector<std::unique_ptr<Instruction>> instructions_;
  std::vector<Instruction*> parameters_;
  Instruction* root_ = nullptr;
  bool ids_are_in_post_order_ = true;  // Most passes find it so, and are spared the search.
};

}  // namespace hlojit
