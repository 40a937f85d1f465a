#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/hlo/module.h"

namespace hlojit {

// Adds instructions to a computation and infers their shapes. No method fails: an ill-formed
// instruction is added all the same, and Verify, which Compile runs, says what is wrong with it.
class Builder {
 public:
  explicit Builder(Computation& computation) : computation_(&computation) {}
  // Builds beside `source`; what is built inherits its place in the file and its metadata.
  explicit Builder(const Instruction& source)
      : computation_(&source.parent()), origin_(source.origin()) {}

  Computation& computation() const { return *computation_; }
  Module& module() const { return computation_->parent(); }
  // A builder for a new computation of the same module, with the same origin.
  Builder NewComputation(std::string name) const;
  Computation* Finish(Instruction* root);

  // Any op whose shape follows from the rest.
  Instruction* Op(Opcode opcode, InstructionSpan operands, Attrs attrs = {},
                  ComputationSpan callees = {});
  // Any op, with the shape given.
  Instruction* OpWithShape(Opcode opcode, Shape shape, InstructionSpan operands, Attrs attrs = {},
                           ComputationSpan callees = {});

  // The next parameter.
  Instruction* Parameter(Shape shape, std::string name = "");
  Instruction* Constant(Literal value);
  Instruction* Scalar(ElementType type, long double value);
  Instruction* Splat(const Shape& shape, long double value);
  Instruction* Iota(const Shape& shape, int64_t dim);

  // Each elementwise op without attributes, under its name in the table: Exp(x), Add(x, y).
#define HLOJIT_OP(name, text, arity, attrs, rule, traits)                      \
  template <std::same_as<Instruction>... Operands>                             \
    requires(sizeof...(Operands) == arity && ((traits) & kElementwise) != 0 && \
             std::same_as<attrs, NoAttrs>)                                     \
  Instruction* name(Operands*... operands) {                                   \
    return Op(Opcode::k##name, {operands...});                                 \
  }
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP

  Instruction* Compare(Direction direction, Instruction* x, Instruction* y,
                       CompareType type = CompareType::kDefault);
  Instruction* ReducePrecision(Instruction* x, int exponent_bits, int mantissa_bits);
  // Convert, BitcastConvert, Reshape and Transpose return `x` itself if there is nothing to do.
  Instruction* Convert(Instruction* x, ElementType type);
  Instruction* BitcastConvert(Instruction* x, ElementType type);
  Instruction* Reshape(Instruction* x, DimSpan dims);
  Instruction* Transpose(Instruction* x, DimSpan permutation);

  // Operand dimension i becomes dimension mapping[i] of a result of size `dims`.
  Instruction* Broadcast(Instruction* x, DimSpan dims, DimSpan mapping = {});
  Instruction* Reverse(Instruction* x, DimSpan dims);
  Instruction* Slice(Instruction* x, std::vector<SliceDim> dims);
  Instruction* SliceInDim(Instruction* x, int64_t dim, int64_t start, int64_t limit);
  Instruction* Pad(Instruction* x, Instruction* value, std::vector<PadDim> dims);
  Instruction* Concatenate(InstructionSpan operands, int64_t dim);
  Instruction* DynamicSlice(Instruction* x, InstructionSpan starts, DimSpan sizes);
  Instruction* DynamicUpdateSlice(Instruction* x, Instruction* update, InstructionSpan starts);

  Instruction* Dot(Instruction* lhs, Instruction* rhs, DotAttrs attrs);
  Instruction* Reduce(Instruction* x, Instruction* init, DimSpan dims, Computation* reducer);
  // A new computation that applies a binary op to two scalars.
  Computation* Reducer(Opcode opcode, ElementType type) const;

  Instruction* Tuple(InstructionSpan elements);
  // The element itself if `tuple` is a tuple instruction.
  Instruction* GetTupleElement(Instruction* tuple, int64_t index);
  Instruction* Call(Computation* callee, InstructionSpan arguments);
  Instruction* While(Computation* condition, Computation* body, Instruction* init);

 private:
  Computation* computation_;
  std::shared_ptr<const Origin> origin_;
};

}  // namespace hlojit
