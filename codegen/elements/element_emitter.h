#pragma once

#include "absl/types/span.h"
#include "hlojit/codegen/target.h"
#include "hlojit/hlo/instruction.h"
#include "llvm/IR/IRBuilder.h"

namespace hlojit {

// Emits elementwise ops, for every kernel, reducer and comparator. A value is an LLVM scalar, or a
// vector of any length. It adds no basic blocks.
class ElementEmitter {
 public:
  ElementEmitter(llvm::IRBuilder<>& builder, const Target& target) : b_(builder), target_(target) {}

  // An element in memory: float, double, or an integer of ByteWidth bytes. In a register pred is
  // i1, and every other type is as in memory, so that moving an element keeps all its bits.
  llvm::Type* MemoryType(ElementType type) const;
  llvm::Value* FromMemory(ElementType type, llvm::Value* stored);
  llvm::Value* ToMemory(ElementType type, llvm::Value* value);
  llvm::Constant* Constant(const Literal& literal, int64_t i) const;

  // An elementwise op, or a bitcast-convert that keeps the width, on operands of one length.
  llvm::Value* Emit(const Instruction& instruction, absl::Span<llvm::Value* const> operands);
  llvm::Value* Convert(llvm::Value* value, ElementType from, ElementType to);
  // accumulator + x * y, as in a dot: floats (f32 or f64) may be fused, and pred is or-of-and.
  llvm::Value* MultiplyAdd(ElementType type, llvm::Value* x, llvm::Value* y,
                           llvm::Value* accumulator);

 private:
  llvm::IRBuilder<>& b_;
  const Target& target_;
};

}  // namespace hlojit
