// Emits the elements of a fusion's instructions on demand, each once for each point.
#pragma once

#include "hlojit/codegen/emit/elements/element_emitter.h"
#include "hlojit/codegen/emit/kernels/memory_emitter.h"

namespace hlojit {

class ValueEmitter {
 public:
  // Emits at the end of the builder's block. `operands` point to the fusion's operands.
  ValueEmitter(llvm::IRBuilder<>& builder, const Target& target, Values operands,
               int64_t register_lanes);

  // A vector if the point has lanes and the element differs between them.
  Placed Emit(const Instruction& op, const Point& point);
  // The same for each result of a variadic reduction.
  std::vector<Placed> EmitAll(const Instruction& op, const Point& point);
  // The elements that `reads` ask for, each with `lanes` lanes.
  Values EmitReads(absl::Span<const Read> reads, int64_t lanes);

  // The lanes of the sweep's points may be a batch of rows; see NestLoop::batch.
  struct Batch {
    bool is_active = false;
    // Inside the loop over the rows of a batch: the row, and the lanes that it stands for.
    std::optional<Index> row;
    Index lanes;
  };
  Batch& batch() { return batch_; }

  IndexPool& pool() { return pool_; }
  Scopes& scopes() { return scopes_; }
  IndexEmitter& indices() { return indices_; }
  MemoryEmitter& memory() { return memory_; }
  ElementEmitter& elements() { return elements_; }
  int64_t register_lanes() const { return register_lanes_; }

 private:
  std::vector<Placed> EmitForWholeBatch(const Instruction& op, const Point& point);
  Placed EmitUncached(const Instruction& op, const Point& point);
  Placed EmitLoad(const Instruction& op, llvm::Value* base, const Point& point);
  Placed EmitConstant(const Instruction& op, const Point& point);
  Placed EmitIota(const Instruction& op, const Point& point);
  Placed EmitElementwise(const Instruction& op, const Point& point);
  Placed EmitChoice(absl::Span<const Read> candidates);
  Placed EmitIndexElement(const Instruction& array, const Point& point);

  IndexPool pool_;
  Scopes scopes_;
  IndexEmitter indices_;
  MemoryEmitter memory_;
  ElementEmitter elements_;
  Batch batch_;
  Values operands_;
  int64_t register_lanes_;
  absl::flat_hash_map<const Instruction*, llvm::Value*> constant_tables_;
};

}  // namespace hlojit
