// Iterative refinement: the residual of the f64 result is taken in pairs, and the same triangular
// factors turn it into a correction. If the f64 result has a relative error e, that leaves e * e.
#include "hlojit/tools/lab/wide/solvers.h"

#include <utility>

#include "hlojit/passes/lowering/linear_algebra.h"
#include "hlojit/tools/lab/wide/sums.h"

namespace hlojit::wide {
namespace {

// For each element, how far it is below the diagonal.
Expr Depth(Expr matrices) {
  Builder& b = matrices.builder();
  const Shape shape = matrices->shape().WithType(ElementType::kS32);
  return Expr(b, b.Iota(shape, shape.rank() - 2)) - Expr(b, b.Iota(shape, shape.rank() - 1));
}

Expr Transposed(Expr matrices) {
  DimVector order = Sequence(matrices->shape().rank());
  std::swap(order.back(), order[order.size() - 2]);
  return {matrices.builder(), matrices.builder().Transpose(matrices.get(), order)};
}

Pair Triangle(Pair a, bool is_lower, bool has_unit_diagonal = false) {
  const Expr depth = Depth(a.high);
  const Pair kept = Select(is_lower ? depth >= 0 : depth <= 0, a, Pair{0});
  return has_unit_diagonal ? Select(depth == 0, Pair{1}, kept) : kept;
}

Expr Times(Expr lhs, Expr rhs) {
  const int64_t rank = lhs->shape().rank();
  const DimVector batch = Sequence(rank - 2);
  return {lhs.builder(),
          lhs.builder().Dot(lhs.get(), rhs.get(), {batch, {rank - 1}, batch, {rank - 2}})};
}

Pair MatrixProduct(Pair lhs, Pair rhs) {
  return ProductLike(*Times(lhs.high, rhs.high).get(), lhs, rhs);
}

// lower^-1 * x * upper^-1.
Expr Between(Expr lower, Expr x, Expr upper) {
  Builder& b = x.builder();
  Instruction* left = lowering::Trsm(b, lower.get(), x.get(), {.left_side = true, .lower = true});
  return {b, lowering::Trsm(b, upper.get(), left, {.left_side = false, .lower = false})};
}

bool OptionIs(const Instruction& call, absl::string_view key, char letter) {
  const int64_t* value = call.call_options().Find<int64_t>(key);
  return value != nullptr && *value == letter;
}

}  // namespace

Pair RefineTriangularSolve(const Instruction& trsm, Pair a, Pair rhs, Expr solution) {
  Pair triangle = Triangle(a, OptionIs(trsm, "uplo", 'L'), OptionIs(trsm, "diag", 'U'));
  if (!OptionIs(trsm, "trans_x", 'N')) triangle = triangle.Map(Transposed);
  const Pair residual = rhs - (OptionIs(trsm, "side", 'L') ? MatrixProduct(triangle, {solution})
                                                           : MatrixProduct({solution}, triangle));
  Builder& b = solution.builder();
  return Corrected(solution,
                   {b, b.computation().AddClone(trsm, {a.high.get(), residual.Rounded().get()})});
}

Pair RefineCholesky(const Instruction& potrf, Pair a, Expr factor) {
  const bool is_lower = OptionIs(potrf, "uplo", 'L');
  if (!is_lower) a = a.Map(Transposed);
  const Expr depth = Depth(factor);
  const Expr l = Triangle({is_lower ? factor : Transposed(factor)}, /*is_lower=*/true).high;
  const Expr half = (a - MatrixProduct({l}, {Transposed(l)})).Rounded();
  const Expr f = Between(l, formulas::Select(depth >= 0, half, Transposed(half)), Transposed(l));
  const Expr lower_half = formulas::Select(depth > 0, f, formulas::Select(depth == 0, f * 0.5, 0));
  const Pair refined = Select(depth >= 0, Corrected(l, Times(l, lower_half)), a);
  return is_lower ? refined : refined.Map(Transposed);
}

Pair RefineLu(Pair a, Expr factors) {
  const Expr depth = Depth(factors);
  const Expr l = Triangle({factors}, /*is_lower=*/true, /*has_unit_diagonal=*/true).high;
  const Expr u = Triangle({factors}, /*is_lower=*/false).high;
  const Expr f = Between(l, (a - MatrixProduct({l}, {u})).Rounded(), u);
  return Corrected(factors, Times(l, formulas::Select(depth > 0, f, 0)) +
                                Times(formulas::Select(depth > 0, 0, f), u));
}

}  // namespace hlojit::wide
