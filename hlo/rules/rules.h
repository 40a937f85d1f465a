// The shape rules that opcodes.def names, and the checks that they share.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "hlojit/hlo/computation.h"
#include "hlojit/hlo/status.h"

namespace hlojit::rules {

// A new shape, or one that exists already: a loop's tuple is too costly to copy for each check.
using InferredShape = std::variant<Shape, const Shape*>;
using Inferred = absl::StatusOr<InferredShape>;

inline const Shape& ShapeOf(const InferredShape& inferred) {
  const auto* existing = std::get_if<const Shape*>(&inferred);
  return existing != nullptr ? **existing : std::get<Shape>(inferred);
}

// Checks what every rule takes for granted (the type of the attributes, the numbers of operands and
// callees, arrays where arrays are due), then applies the op's rule.
Inferred Infer(const Instruction& op);

// Whether the op hands its operands on as they are, so that they may be tuples or tokens.
bool PassesValuesOn(Opcode opcode);

#define HLOJIT_OP(name, text, arity, attrs, rule, traits) Inferred rule(const Instruction& op);
#include "hlojit/hlo/opcodes.def"
#undef HLOJIT_OP

// No size, offset or byte count is larger, so that sums of a few of them cannot overflow.
inline constexpr int64_t kMaxExtent = int64_t{1} << 56;

// Ranks, sizes and layouts are in range.
absl::Status CheckShape(const Shape& shape);

// Equal, or both floats.
inline bool Compatible(ElementType a, ElementType b) {
  return a == b || (IsFloat(a) && IsFloat(b));
}
bool Compatible(const Shape& a, const Shape& b);
// Of two compatible types, the one that a mixed op gives if its type is not declared.
ElementType Wider(ElementType a, ElementType b);
// The array itself if there is one, and otherwise their tuple.
Shape ArrayOrTuple(std::vector<Shape> arrays);

// For messages: "{1,0}"; "bias" or "operand 1"; "bias is f32[16]".
std::string List(DimSpan values);
std::string OperandName(const Instruction& op, int i);
std::string Describe(const Instruction& op, int i);

absl::Status CheckOperandCount(const Instruction& op, int64_t count, absl::string_view which);
absl::Status CheckMinOperandCount(const Instruction& op, int count);
absl::Status CheckDeclaredArray(const Instruction& op);
// Operands i and j have compatible shapes.
absl::Status CheckAlike(const Instruction& op, int i, int j);
// The operands below `count` have the same dimensions.
absl::Status CheckSameDims(const Instruction& op, int count);
// Operand i is a scalar of a type compatible with `type`. `role` is, say, "the padding value".
absl::Status CheckScalar(const Instruction& op, int i, ElementType type, absl::string_view role);
// `dims`, the attribute `key`, are distinct dimensions of an array of rank `rank`.
absl::Status CheckDims(absl::string_view key, DimSpan dims, int64_t rank);
// As CheckDims for the key `dimensions`, where there must be exactly one.
absl::Status CheckOneDim(const Instruction& op, DimSpan dims, int64_t rank);
// The attribute `key`, which has `count` entries, has one for each dimension of operand 0.
absl::Status CheckOnePerDim(const Instruction& op, absl::string_view key, size_t count);

// `callee` takes scalars of the given types, up to the choice of float type.
absl::Status CheckScalarParameters(const Instruction& op, const Computation& callee,
                                   absl::Span<const ElementType> types);
absl::Status CheckReturnsPred(const Instruction& op, const Computation& callee);

using TypeVector = absl::InlinedVector<ElementType, 4>;
// Checks that `callee` folds values of the first `count` operands into accumulators, and returns
// the accumulators' types.
absl::StatusOr<TypeVector> CheckReducer(const Instruction& op, const Computation& callee,
                                        int count);
// Arrays of the same dimensions, one for each type, as by ArrayOrTuple.
Shape ArraysOf(const TypeVector& types, DimSpan dims);

}  // namespace hlojit::rules
