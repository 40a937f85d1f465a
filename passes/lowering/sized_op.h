// An array of a dynamic size is lowered to one of its bound's size, and a scalar for each dynamic
// dimension. What lies past those sizes is *padding*: it may hold anything, so an op that mixes
// elements first *masks* it with values that change no result.
#pragma once

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit::lowering {

// For each dimension of each array in a value, depth first: an s32 scalar, or null if the
// dimension is static.
using Sizes = std::vector<Instruction*>;

struct SizedValue {
  Instruction* value;
  Sizes sizes;
};

// The static form of `op`, which may be `op` itself with other operands.
absl::StatusOr<SizedValue> PadArrayOp(Instruction& op, Builder& b,
                                      absl::Span<const Sizes> operand_sizes);
// The same for reduce-window, select-and-scatter, convolution, and the custom calls for them.
absl::StatusOr<SizedValue> PadWindowOp(Instruction& op, Builder& b,
                                       absl::Span<const Sizes> operand_sizes);

Sizes PickSizes(const Sizes& sizes, DimSpan dims);

// An op and its operands' sizes, with what the rules for all ops share.
class SizedOp {
 public:
  SizedOp(Instruction& op, Builder& b, absl::Span<const Sizes> sizes)
      : op_(op), b_(b), sizes_(sizes) {}

 protected:
  absl::Status Unsupported() const;

  const DimVector& Bounds(int i = 0) const { return op_.operand(i)->dims(); }
  Expr Constant(int64_t value) const { return {b_, b_.Scalar(ElementType::kS32, value)}; }
  // Of operand i along d, dynamic or not.
  Expr Size(int i, int64_t d) const;
  bool IsDynamic(int i, DimSpan dims) const;
  // Of two sizes of dimensions that go together, either of which may be null.
  Instruction* Smaller(Instruction* x, Instruction* y) const;
  // The smallest sizes of the operands that have the first one's rank.
  Sizes Common() const;

  // `value`, each of whose arrays has these sizes.
  SizedValue Sized(Instruction* value, const Sizes& sizes) const;
  SizedValue Keep(const Sizes& sizes) const { return Sized(&op_, sizes); }

  // Whether each element of an array lies within `sizes`, which are those of its `dims`.
  Expr Inside(DimSpan bounds, DimSpan dims, const Sizes& sizes) const;
  Expr Inside(DimSpan bounds, const Sizes& sizes) const {
    return Inside(bounds, Sequence(std::ssize(bounds)), sizes);
  }
  // Puts `filler` in operand i wherever it is not `inside`.
  void Mask(int i, Expr inside, Expr filler);

  // The op's reducer, with one more value on each side that says whether the others count.
  Computation* SkippingReducer() const;
  // The op, a reduce or reduce-window, without the elements that are not `inside`.
  Instruction* ReduceInside(Expr inside);

  Instruction& op_;
  Builder& b_;
  absl::Span<const Sizes> sizes_;
};

}  // namespace hlojit::lowering
