#include "hlojit/passes/lowering/batch_norm.h"

#include "hlojit/passes/lowering/values.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

class BatchNorm {
 public:
  BatchNorm(const Instruction& op, Builder& b, bool reads_sizes)
      : op_(op),
        b_(b),
        attrs_(op.attrs<BatchNormAttrs>()),
        type_(WorkingType(op)),
        reads_sizes_(reads_sizes) {}

  // Operands: the array, scale, offset, mean and variance.
  Values Inference() const { return {Normalize(Operand(0) - Spread(Operand(3)), Operand(4))}; }

  // Operands: the array, scale and offset.
  Values Training() const {
    const Expr mean = Sum(Operand(0)) / Count();
    const Expr centered = Operand(0) - Spread(mean);
    const Expr variance = Sum(centered * centered) / Count();
    return {Normalize(centered, variance), mean.get(), variance.get()};
  }

  // Operands: the array, scale, mean, variance and the result's gradient.
  Values Gradient() const {
    const Expr centered = Operand(0) - Spread(Operand(2));
    const Expr variance = Operand(3) + attrs_.epsilon;
    const Expr deviation = Op(kSqrt, variance);
    const Expr gradient = Operand(4);
    const Expr total = Sum(gradient);
    const Expr moment = Sum(gradient * centered);
    const Expr residual =
        gradient - Spread(total / Count()) - centered * Spread(moment / variance / Count());
    return {(Spread(Operand(1) / deviation) * residual).get(), (moment / deviation).get(),
            total.get()};
  }

 private:
  const DimVector& dims() const { return op_.operand(0)->dims(); }
  DimVector BatchDims() const { return OtherDims(dims().size(), {attrs_.feature_dim}); }
  Expr Count() const {
    if (!reads_sizes_) return Product(Pick(dims(), BatchDims()));
    Expr count(b_, b_.Scalar(ElementType::kS64, 1));
    for (int64_t d : BatchDims()) {
      const Expr size(b_, b_.Op(kGetDimensionSize, {op_.operand(0)}, DimsAttrs{{d}}));
      count = count * size.Convert(ElementType::kS64);
    }
    return count.Convert(type_).Broadcast({dims()[attrs_.feature_dim]});
  }
  Expr Operand(int i) const { return Expr(b_, op_.operand(i)).Convert(type_); }
  Expr Spread(Expr features) const { return features.Broadcast(dims(), {attrs_.feature_dim}); }
  Expr Sum(Expr x) const {
    return {b_, b_.Reduce(x.get(), b_.Scalar(type_, 0), BatchDims(), b_.Reducer(kAdd, type_))};
  }
  Instruction* Normalize(Expr centered, Expr variance) const {
    const Expr normalized = centered / Spread(Op(kSqrt, variance + attrs_.epsilon));
    return (normalized * Spread(Operand(1)) + Spread(Operand(2))).get();
  }

  const Instruction& op_;
  Builder& b_;
  BatchNormAttrs attrs_;
  ElementType type_;
  bool reads_sizes_;
};

Instruction* Expand(Instruction& op, Builder& b, bool reads_sizes) {
  switch (op.opcode()) {
    case kBatchNormGrad:
      return FromLeaves(b, op.shape(), BatchNorm(op, b, reads_sizes).Gradient());
    case kBatchNormInference:
      return FromLeaves(b, op.shape(), BatchNorm(op, b, reads_sizes).Inference());
    case kBatchNormTraining:
      return FromLeaves(b, op.shape(), BatchNorm(op, b, reads_sizes).Training());
    default:
      return nullptr;
  }
}

}  // namespace

Instruction* ExpandBatchNorm(Instruction& op, Builder& b) {
  return Expand(op, b, /*reads_sizes=*/false);
}

Instruction* ExpandDynamicBatchNorm(Instruction& op, Builder& b) {
  return Expand(op, b, /*reads_sizes=*/true);
}

}  // namespace hlojit::lowering
