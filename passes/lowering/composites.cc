#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/select_and_scatter.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

// A composite computes in f32 at least, and rounds once at the end.
ElementType WorkingType(const Instruction& op) {
  if (IsComplex(op.operand(0)->type())) return op.operand(0)->type();
  const bool has_f64 =
      std::ranges::count(op.operands(), ElementType::kF64, &Instruction::type) > 0 ||
      std::ranges::count(op.shape().Leaves(), ElementType::kF64, &Shape::type) > 0;
  return has_f64 ? ElementType::kF64 : ElementType::kF32;
}

class BatchNorm {
 public:
  BatchNorm(const Instruction& op, Builder& b)
      : op_(op), b_(b), attrs_(op.attrs<BatchNormAttrs>()), type_(WorkingType(op)) {}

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
  int64_t Count() const { return Product(Pick(dims(), BatchDims())); }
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
};

Instruction* ExpandBatchNorm(Instruction& op, Builder& b) {
  switch (op.opcode()) {
    case kBatchNormGrad:
      return FromLeaves(b, op.shape(), BatchNorm(op, b).Gradient());
    case kBatchNormInference:
      return FromLeaves(b, op.shape(), BatchNorm(op, b).Inference());
    case kBatchNormTraining:
      return FromLeaves(b, op.shape(), BatchNorm(op, b).Training());
    default:
      return nullptr;
  }
}

// The custom call that JAX would write.
CustomCallAttrs LapackCall(ElementType type, absl::string_view routine,
                           std::initializer_list<std::pair<absl::string_view, char>> options) {
  const char* letter = type == ElementType::kF32   ? "s"
                       : type == ElementType::kF64 ? "d"
                       : type == ElementType::kC64 ? "c"
                                                   : "z";
  std::string config;
  for (const auto& [key, value] : options) {
    absl::StrAppend(&config, config.empty() ? "{" : ", ", key, " = ", int{value}, " : ui8");
  }
  return {absl::StrCat("lapack_", letter, routine, "_ffi"), config + "}"};
}

// The other triangle is zero. A matrix that is not positive definite gives NaN.
Instruction* ExpandCholesky(Instruction& op, Builder& b) {
  if (!op.is(kCholesky)) return nullptr;
  const bool lower = op.attrs<CholeskyAttrs>().lower;
  const int64_t rank = op.shape().rank();
  const DimVector batch = Sequence(rank - 2);
  Instruction* matrices = b.Convert(op.operand(0), WorkingType(op));
  const Shape results =
      Shape::Tuple({matrices->shape(), Shape(ElementType::kS32, Pick(op.dims(), batch))});
  Instruction* call =
      b.OpWithShape(kCustomCall, results, {matrices},
                    LapackCall(matrices->type(), "potrf", {{"uplo", lower ? 'L' : 'U'}}));
  const Expr factor(b, b.GetTupleElement(call, 0));
  const Expr succeeded = (Expr(b, b.GetTupleElement(call, 1)) == 0).Broadcast(op.dims(), batch);
  const Expr row(b, b.Iota(op.shape().WithType(ElementType::kS32), rank - 2));
  const Expr column(b, b.Iota(op.shape().WithType(ElementType::kS32), rank - 1));
  const Expr in_triangle = lower ? row >= column : row <= column;
  return Select(in_triangle, Select(succeeded, factor, NAN), 0).Convert(op.type()).get();
}

Instruction* ExpandTriangularSolve(Instruction& op, Builder& b) {
  if (!op.is(kTriangularSolve)) return nullptr;
  const auto& [left_side, lower, unit_diagonal, transpose] = op.attrs<TriangularSolveAttrs>();
  const ElementType type = WorkingType(op);
  const char transposition = transpose == TransposeA::kNo          ? 'N'
                             : transpose == TransposeA::kTranspose ? 'T'
                                                                   : 'C';
  Instruction* solution =
      b.OpWithShape(kCustomCall, op.shape().WithType(type),
                    {b.Convert(op.operand(0), type), b.Convert(op.operand(1), type)},
                    LapackCall(type, "trsm",
                               {{"diag", unit_diagonal ? 'U' : 'N'},
                                {"side", left_side ? 'L' : 'R'},
                                {"trans_x", transposition},
                                {"uplo", lower ? 'L' : 'U'}}));
  return b.Convert(solution, op.type());
}

Instruction* ExpandScan(Instruction& op, Builder& b) {
  if (!op.is(kScan)) return nullptr;
  const auto& attrs = op.attrs<ScanAttrs>();
  const int64_t dim = attrs.dims[0];
  const int64_t length = op.operand(0)->shape().dim(dim);
  const InstructionSpan carries = op.operands().last(attrs.num_carries);
  Values state = Elements(b, Zeros(b, op.shape()));
  const size_t output_count = state.size() - carries.size();
  std::ranges::copy(carries, state.begin() + output_count);

  const auto step = [&](Builder& body, Expr i, InstructionSpan inputs, InstructionSpan state) {
    Instruction* index = (attrs.is_reverse ? length - 1 - i : i).get();
    Values arguments;
    for (Instruction* input : inputs) arguments.push_back(ReadAt(body, input, index, dim));
    arguments.insert(arguments.end(), state.begin() + output_count, state.end());
    Values next = Elements(body, Apply(body, *op.callee(), arguments));
    for (size_t k = 0; k < output_count; ++k) {
      next[k] = WriteAt(body, state[k], next[k], index, dim);
    }
    return next;
  };
  state = ForLoop(b, length, op.operands().first(op.operand_count() - carries.size()), state, step);
  return FromLeaves(b, op.shape(), Leaves(b, b.Tuple(state)));
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::ExpandComposites(Module& module) {
  return RewriteOnce(
      module, {lowering::ExpandBatchNorm, lowering::ExpandCholesky, lowering::ExpandTriangularSolve,
               lowering::ExpandScan, lowering::ExpandSelectAndScatter});
}
