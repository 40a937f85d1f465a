// What the lowering passes share: values of any shape, index arrays and counted loops.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/expression.h"

namespace hlojit::lowering {

using Values = std::vector<Instruction*>;

using InstructionTest = absl::FunctionRef<bool(const Instruction&)>;
// Whether `holds` is true of any instruction that the entry reaches.
bool AnyInstruction(const Module& module, InstructionTest holds);
// The entry and what it reaches, callees first, but for those that only excluded instructions call.
std::vector<Computation*> ComputationsBesides(const Module& module, InstructionTest is_excluded);

// Gives the shape that replaces an array's or a token's, or nothing to keep it.
using LeafMap = absl::FunctionRef<std::optional<Shape>(const Shape&)>;
// Nothing if every leaf is kept.
std::optional<Shape> MapLeaves(const Shape& shape, LeafMap map);
// The same, on the shape of every instruction. Returns whether any changed.
bool MapLeaves(Module& module, LeafMap map);

// The elements of a tuple; an array is its own only element.
Values Elements(Builder& b, Instruction* value);
// The arrays in a value, depth first.
Values Leaves(Builder& b, Instruction* value);
// A value of `shape` from its leaves, each converted if it has another float type.
Instruction* FromLeaves(Builder& b, const Shape& shape, InstructionSpan leaves);
Instruction* Zeros(Builder& b, const Shape& shape);

// Inlines `callee`, converting arguments whose float type is not their parameter's.
Instruction* Apply(Builder& b, const Computation& callee, InstructionSpan arguments);

// A composite op computes in this type, which is f32 at least, and rounds once at the end.
ElementType WorkingType(const Instruction& op);

// A signed type that can index `count` elements.
ElementType IndexType(int64_t count);
// Each element's position in row-major order.
Expr Positions(Builder& b, DimSpan dims, ElementType type);
// The elements of `array` at the given row-major positions, which are clamped.
Instruction* Take(Builder& b, Instruction* array, Instruction* positions);
// The slice of `array` at a run-time index along `dim`, without that dimension; and its update.
Instruction* ReadAt(Builder& b, Instruction* array, Instruction* index, int64_t dim = 0);
Instruction* WriteAt(Builder& b, Instruction* array, Instruction* slice, Instruction* index,
                     int64_t dim = 0);

// Gets the counter, the loop's inputs and its state, and gives the next state.
using LoopBody = absl::FunctionRef<Values(Builder&, Expr, InstructionSpan, InstructionSpan)>;
// A while loop that counts from 0 to below `count`. Returns the last state.
Values ForLoop(Builder& b, int64_t count, InstructionSpan inputs, InstructionSpan state,
               LoopBody body);

}  // namespace hlojit::lowering
