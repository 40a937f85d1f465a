#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// Adds instructions to a computation and infers their shapes. No method fails: an ill-formed
// instruction is added all the same, and Verify, which Compile runs, says what is wrong with it.
class Builder {
 public:
  // An instruction, or a number that takes its type from the instructions beside it.
  struct Operand {
    // NOLINTBEGIN(google-explicit-constructor): it stands for its argument.
    Operand(Instruction* instruction) : instruction(instruction) {}
    template <typename Number>
      requires std::is_arithmetic_v<Number>
    Operand(Number number) : number(number) {}
    // NOLINTEND(google-explicit-constructor)
    Instruction* instruction = nullptr;
    long double number = 0;
  };

  explicit Builder(Computation& computation) : computation_(&computation) {}
  // Builds beside `source`; what is built inherits its place in the file and its metadata.
  explicit Builder(const Instruction& source)
      : computation_(&source.parent()), origin_(source.origin()) {}

  // The same without the cost of sharing the metadata, for a builder that `source` outlives.
  static Builder Beside(const Instruction& source) {
    Builder builder(source.parent());
    builder.source_ = &source;
    return builder;
  }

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

  // `value` in the type and dimensions of `array`.
  Instruction* SplatLike(const Instruction* array, long double value);

  // Each elementwise op without attributes, under its name in the table: Exp(x), Add(x, y). Beside
  // an array, an operand may be a scalar or a number, which is broadcast: Multiply(x, 0.5).
  // A Select between two numbers is f32.
#define HLOJIT_OP(name, text, arity, attrs, rule, traits)                          \
  template <std::convertible_to<Operand>... Operands>                              \
    requires(sizeof...(Operands) == arity && ((traits) & kElementwise) != 0 &&     \
             std::same_as<attrs, NoAttrs> && (std::is_pointer_v<Operands> || ...)) \
  Instruction* name(Operands... operands) {                                        \
    return Elementwise(Opcode::k##name, {operands...});                            \
  }
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP

  Instruction* Compare(Direction direction, Instruction* x, Operand y,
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

  // ConvolutionDimsNamed gives the usual `attrs.dims`.
  Instruction* Convolution(Instruction* input, Instruction* kernel, ConvolutionAttrs attrs);
  Instruction* Gather(Instruction* x, Instruction* indices, GatherAttrs attrs);
  // Where an update lands, the result is combiner(element, update).
  Instruction* Scatter(Instruction* x, Instruction* indices, Instruction* updates,
                       ScatterAttrs attrs, Computation* combiner);
  // Sorts the arrays together along `dim`, and gives a tuple if there are several.
  Instruction* Sort(InstructionSpan arrays, int64_t dim, Computation* comparator);
  // A new computation for such a sort, which orders by the first array: kLt ascends, kGt descends.
  // NaN is the greatest key.
  Computation* Comparator(Direction direction, InstructionSpan arrays) const;
  // Gives the tuple (next state, bits), where `bits` is the shape of an array of unsigned integers.
  Instruction* RngBitGenerator(RngAlgorithm algorithm, Instruction* state, const Shape& bits);

  Instruction* Tuple(InstructionSpan elements);
  // The element itself if `tuple` is a tuple instruction.
  Instruction* GetTupleElement(Instruction* tuple, int64_t index);
  Instruction* Call(Computation* callee, InstructionSpan arguments);
  Instruction* While(Computation* condition, Computation* body, Instruction* init);
  // Each branch takes its own argument.
  Instruction* Conditional(Instruction* predicate, Computation* on_true, Instruction* true_argument,
                           Computation* on_false, Instruction* false_argument);
  // Takes the branch that the s32 `index` names, or the last if it names none.
  Instruction* Conditional(Instruction* index, ComputationSpan branches, InstructionSpan arguments);

 private:
  Instruction* Elementwise(Opcode opcode, std::initializer_list<Operand> operands,
                           Attrs attrs = {});

  const std::shared_ptr<const Origin>& origin() const {
    return source_ != nullptr ? source_->origin() : origin_;
  }

  Computation* computation_;
  const Instruction* source_ = nullptr;
  std::shared_ptr<const Origin> origin_;
};

// The dimensions that `dim_labels` spells so in text: "b01f_01io->b01f" is NHWC with HWIO.
absl::StatusOr<ConvolutionDims> ConvolutionDimsNamed(absl::string_view labels);

}  // namespace hlojit
