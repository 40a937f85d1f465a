#pragma once

#include <vector>

#include "hlojit/codegen/plan/loops/loop_nest.h"
#include "hlojit/codegen/plan/target.h"
#include "llvm/IR/IRBuilder.h"

namespace hlojit {

struct SweepArguments {
  std::vector<llvm::Value*> operands;  // By parameter number; null if the sweep does not read it.
  std::vector<llvm::Value*> results;
  // The range of the nest's parallel loop, or of the classes of rows that it keeps; null for all of
  // it.
  llvm::Value* begin = nullptr;
  llvm::Value* end = nullptr;
  // Whether a result shares memory with an operand, so that no element may be computed twice.
  bool is_in_place = false;
};

// Emits the sweep at the end of the builder's block, and leaves the builder after it.
void EmitSweep(llvm::IRBuilder<>& builder, const Target& target, const Sweep& sweep,
               const LoopNest& nest, const SweepArguments& arguments);

}  // namespace hlojit
