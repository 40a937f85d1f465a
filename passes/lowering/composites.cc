#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlojit/passes/lowering/batch_norm.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/select_and_scatter.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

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
