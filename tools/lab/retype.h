// What the lab's transformations share: doing an instruction in another float type.
#pragma once

#include "absl/status/statusor.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {

// A verified copy without calls, so that no reducer shares a computation with the rest.
absl::StatusOr<Module> Inlined(const Module& module);

// RewriteOnce, but for the insides of reducers and comparators.
absl::Status RewriteArrayOps(Module& module, const Rule& rule);

bool HasFloats(const Shape& shape);
// Floats or complex numbers.
bool HasInexact(const Shape& shape);
// With f64 for each float, and c128 for each complex type.
Shape Widened(const Shape& shape);
Shape WithFloats(const Shape& shape, ElementType type);
Instruction* ConvertFloats(Builder& b, Instruction* value, ElementType type);

// If `value` is an exact convert of a float, that float; otherwise `value`.
Instruction* BeforeWidening(Instruction* value);

// False where the meaning depends on the type, as it does for a bitcast or a custom call.
bool CanRetype(const Instruction& op);

// `op` on `operands`, with `type` in place of every float type, in its callees too.
Instruction* Retyped(Builder& b, const Instruction& op, InstructionSpan operands, ElementType type);

// Whether it is a float dot or convolution, or a reduce or reduce-window with a plain add.
bool IsFloatSum(const Instruction& op);

// Operand `side` of a dot, as [batch, free, contracted].
Instruction* AsMatrices(Builder& b, const Instruction& dot, int side, Instruction* operand);

}  // namespace hlojit
