#pragma once

#include <vector>

#include "absl/types/span.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/instruction.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ValueMap.h"

namespace hlojit {

class Lanes;

// Emits elementwise ops, for every kernel, reducer and comparator. A value is an LLVM scalar, or a
// vector of any length. It adds no basic blocks, and no lane can trap, whatever it holds. Operands
// that are LLVM constants, and narrow floats that came from the same emitter, give shorter code.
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
  // A computation of such ops and constants on scalars, lane by lane. A root tuple gives several.
  std::vector<llvm::Value*> Apply(const Computation& computation,
                                  absl::Span<llvm::Value* const> arguments);
  llvm::Value* Convert(llvm::Value* value, ElementType from, ElementType to);
  llvm::Value* Minimum(llvm::Value* x, llvm::Value* y);  // Of f32 or f64.
  // accumulator + x * y, as in a dot: floats (f32 or f64) may be fused, and pred is or-of-and.
  llvm::Value* MultiplyAdd(ElementType type, llvm::Value* x, llvm::Value* y,
                           llvm::Value* accumulator);

 private:
  // The f32 value of a narrow float that was made by rounding.
  struct WideForm {
    ElementType type;
    llvm::WeakVH value;
  };

  Lanes ConvertLanes(Lanes x, ElementType from, ElementType to);
  Lanes WidenNarrowFloat(Lanes code, ElementType type);
  Lanes RoundToNarrowFloat(Lanes x, ElementType type);
  Lanes Select(ElementType type, Lanes condition, Lanes on_true, Lanes on_false);
  Lanes Compute(const Instruction& instruction, ElementType type, absl::Span<const Lanes> operands);
  Lanes ComputeOp(Opcode opcode, ElementType type, absl::Span<const Lanes> operands);
  bool HasShortNans(llvm::Value* value) const;

  llvm::IRBuilder<>& b_;
  const Target& target_;
  llvm::ValueMap<const llvm::Value*, WideForm> wide_forms_;
  // True for f32 values whose NaNs have zeros in the low 16 bits, as those from bf16 do.
  llvm::ValueMap<const llvm::Value*, bool> has_short_nans_;
};

}  // namespace hlojit
