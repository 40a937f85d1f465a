#include "hlojit/passes/lowering/linear_algebra.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

CustomCallAttrs LapackCall(ElementType type, absl::string_view routine,
                           std::initializer_list<std::pair<absl::string_view, char>> options) {
  std::string config;
  for (const auto& [key, value] : options) {
    absl::StrAppend(&config, config.empty() ? "" : ", ", key, " = ", int{value}, " : ui8");
  }
  return {LapackTarget(type, routine), "{" + config + "}"};
}

// The other triangle is zero. A matrix that is not positive definite gives NaN.
Instruction* ExpandCholesky(Instruction& op, Builder& b) {
  const bool lower = op.attrs<CholeskyAttrs>().lower;
  const int64_t rank = op.shape().rank();
  const DimVector batch = Sequence(rank - 2);
  Instruction* matrices = b.Convert(op.operand(0), WorkingType(op));
  const Shape results =
      Shape::Tuple({matrices->shape(), Shape(ElementType::kS32, Pick(op.dims(), batch))});
  Instruction* call =
      b.OpWithShape(kCustomCall, results, {matrices},
                    LapackCall(matrices->type(), "potrf", {{"uplo", lower ? 'L' : 'U'}}));
  const Expr row(b, b.Iota(op.shape().WithType(ElementType::kS32), rank - 2));
  const Expr column(b, b.Iota(op.shape().WithType(ElementType::kS32), rank - 1));
  const Expr in_triangle = lower ? row >= column : row <= column;
  const Values outputs = Elements(b, call);
  const Expr factor(b, NanOnFailure(b, outputs[0], outputs[1]));
  return Select(in_triangle, factor, 0).Convert(op.type()).get();
}

Instruction* ExpandTriangularSolve(Instruction& op, Builder& b) {
  const ElementType type = WorkingType(op);
  Instruction* solution = Trsm(b, b.Convert(op.operand(0), type), b.Convert(op.operand(1), type),
                               op.attrs<TriangularSolveAttrs>());
  return b.Convert(solution, op.type());
}

// Whether the call has so many operands, and the first is matrices of floats or complex numbers.
bool TakesMatrices(const Instruction& call, int operand_count) {
  if (call.operand_count() != operand_count) return false;
  const Shape& shape = call.operand(0)->shape();
  return shape.is_array() && shape.rank() >= 2 && IsFloat(ComponentType(shape.type()));
}

// A vector for each matrix, as long as its diagonal.
Shape Diagonals(const Shape& matrices) {
  DimVector dims = matrices.dims();
  const int64_t columns = dims.back();
  dims.pop_back();
  dims.back() = std::min(dims.back(), columns);
  return matrices.WithDims(dims);
}

Instruction* WorkingOperand(const Instruction& call, int index, Builder& b) {
  return b.Convert(call.operand(index), WorkingType(call));
}

absl::StatusOr<Instruction*> ExpandQr(Instruction& call, Builder& b) {
  const auto results = [](const Shape& a) { return Shape::Tuple({a, Diagonals(a)}); };
  if (!TakesMatrices(call, 1) || call.shape() != results(call.operand(0)->shape())) {
    return InvalidArgument(kQrTarget, " takes T[...,m,n], and gives (T[...,m,n], T[...,min(m,n)])");
  }
  Instruction* a = WorkingOperand(call, 0, b);
  Instruction* factors =
      b.OpWithShape(kCustomCall, results(a->shape()), {a}, LapackCall(a->type(), "geqrf", {}));
  return FromLeaves(b, call.shape(), Elements(b, factors));
}

absl::StatusOr<Instruction*> ExpandReflectorProduct(Instruction& call, Builder& b) {
  if (!TakesMatrices(call, 2) || call.shape() != call.operand(0)->shape() ||
      call.operand(1)->type() != call.type()) {
    return InvalidArgument(kReflectorProductTarget,
                           " takes T[...,m,n] and T[...,k], and gives T[...,m,n]");
  }
  Instruction* a = WorkingOperand(call, 0, b);
  return b.Convert(
      b.OpWithShape(kCustomCall, a->shape(), {a, WorkingOperand(call, 1, b)},
                    LapackCall(a->type(), IsComplex(a->type()) ? "ungqr" : "orgqr", {})),
      call.type());
}

// The config is "lower,sorted,iterations,tolerance". The eigenvalues are always sorted and exact.
absl::StatusOr<Instruction*> ExpandEigh(Instruction& call, Builder& b) {
  const auto values = [](const Shape& a) { return Diagonals(a).WithType(ComponentType(a.type())); };
  const std::string& config = call.attrs<CustomCallAttrs>().backend_config;
  const bool is_lower = absl::StartsWith(config, "1,");
  if (!TakesMatrices(call, 1) || (!is_lower && !absl::StartsWith(config, "0,")) ||
      call.shape() != Shape::Tuple({call.operand(0)->shape(), values(call.operand(0)->shape())})) {
    return InvalidArgument(kEighTarget, " takes T[...,n,n], and gives the vectors T[...,n,n] and ",
                           "the real values [...,n]\n",
                           "note: backend_config begins with \"1,\" to read the lower triangle, ",
                           "or \"0,\" for the upper");
  }
  Instruction* a = WorkingOperand(call, 0, b);
  const Shape info(ElementType::kS32, DimSpan(a->dims()).first(a->shape().rank() - 2));
  Instruction* solution =
      b.OpWithShape(kCustomCall, Shape::Tuple({a->shape(), values(a->shape()), info}), {a},
                    LapackCall(a->type(), IsComplex(a->type()) ? "heevd" : "syevd",
                               {{"mode", 'V'}, {"uplo", is_lower ? 'L' : 'U'}}));
  const Values outputs = Elements(b, solution);
  return FromLeaves(
      b, call.shape(),
      {NanOnFailure(b, outputs[0], outputs[2]), NanOnFailure(b, outputs[1], outputs[2])});
}

}  // namespace

Instruction* Trsm(Builder& b, Instruction* a, Instruction* rhs, const TriangularSolveAttrs& attrs) {
  const char transposition = attrs.transpose_a == TransposeA::kNo          ? 'N'
                             : attrs.transpose_a == TransposeA::kTranspose ? 'T'
                                                                           : 'C';
  return b.OpWithShape(kCustomCall, rhs->shape(), {a, rhs},
                       LapackCall(a->type(), "trsm",
                                  {{"diag", attrs.unit_diagonal ? 'U' : 'N'},
                                   {"side", attrs.left_side ? 'L' : 'R'},
                                   {"trans_x", transposition},
                                   {"uplo", attrs.lower ? 'L' : 'U'}}));
}

bool CallsLapack(const Instruction& op, absl::string_view routine) {
  if (!op.is(kCustomCall)) return false;
  const std::string& target = op.attrs<CustomCallAttrs>().target;
  return absl::StartsWith(target, "lapack_") &&
         absl::EndsWith(target, absl::StrCat(routine, "_ffi"));
}

Instruction* NanOnFailure(Builder& b, Instruction* result, Instruction* info) {
  const Expr succeeded = Expr(b, info) == 0;
  return Select(succeeded.Broadcast(result->dims(), Sequence(info->shape().rank())),
                Expr(b, result), NAN)
      .get();
}

absl::StatusOr<Instruction*> ExpandLinearAlgebra(Instruction& op, Builder& b) {
  if (op.is(kCholesky)) return ExpandCholesky(op, b);
  if (op.is(kTriangularSolve)) return ExpandTriangularSolve(op, b);
  if (!op.is(kCustomCall)) return nullptr;
  const std::string& target = op.attrs<CustomCallAttrs>().target;
  if (target == kQrTarget) return ExpandQr(op, b);
  if (target == kReflectorProductTarget) return ExpandReflectorProduct(op, b);
  if (target == kEighTarget) return ExpandEigh(op, b);
  return nullptr;
}

}  // namespace hlojit::lowering
