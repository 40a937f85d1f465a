// LAPACK in f64 may choose other pivots than in f32, list eigenvalues in another order, or flip a
// vector. That is no error, and beside the module's own pivots it would even be wrong. So the
// shadow's results are brought into line with the module's choices.
#include "hlojit/tools/lab/wide/routines.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

#include "absl/strings/match.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/passes/lowering/linear_algebra.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/runtime/plans/linalg/linalg_plan.h"
#include "hlojit/runtime/plans/linalg/targets.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/wide/solvers.h"

namespace hlojit::wide {
namespace {

using enum Opcode;
using lowering::CallsLapack;
using lowering::Values;
using Complex = std::complex<double>;

constexpr size_t kTypeLetter = 7;  // As in lapack_sgetrf_ffi.

// Gaussian elimination of one matrix in place, with the row swaps that are given.
template <typename T>
void Eliminate(T* a, int64_t rows, int64_t columns, const int32_t* pivots) {
  for (int64_t k = 0; k < std::min(rows, columns); ++k) {
    T* top = a + k * columns;
    if (const int64_t other = pivots[k] - 1; other > k && other < rows) {
      std::swap_ranges(top, top + columns, a + other * columns);
    }
    for (T* row = top + columns; row != a + rows * columns; row += columns) {
      if (row[k] == T(0)) continue;
      const T factor = row[k] /= top[k];
      for (int64_t j = k + 1; j < columns; ++j) row[j] -= factor * top[j];
    }
  }
}

// The operands are matrices, the pivots that are wanted, and LAPACK's factors and pivots. Only
// where the pivots differ, which is rare, are the factors computed again.
template <typename T>
void FactorWithPivots(const CustomCall& call) {
  const Shape& shape = call.operands[0].shape;
  const int64_t rows = shape.dim(shape.rank() - 2), columns = shape.dims().back();
  const int64_t size = rows * columns, steps = std::min(rows, columns);
  for (int64_t i = 0; i * size < shape.element_count(); ++i) {
    const int32_t* wanted = call.operands[1].As<int32_t>()->data() + i * steps;
    const bool is_same =
        std::equal(wanted, wanted + steps, call.operands[3].As<int32_t>()->data() + i * steps);
    T* factors = static_cast<T*>(call.results[0].data) + i * size;
    std::copy_n(static_cast<const T*>(call.operands[is_same ? 2 : 0].data) + i * size, size,
                factors);
    if (!is_same) Eliminate(factors, rows, columns, wanted);
  }
}

// Square f64 matrices (operand 0) after their row swaps (operand 1).
void SwapRows(const CustomCall& call) {
  const int64_t n = call.operands[0].shape.dims().back();
  double* a = call.results[0].As<double>()->data();
  std::ranges::copy(*call.operands[0].As<double>(), a);
  const absl::Span<const int32_t> pivots = *call.operands[1].As<int32_t>();
  for (int64_t row = 0; row < std::ssize(pivots); ++row) {
    const int64_t other = row / n * n + std::clamp<int64_t>(pivots[row] - 1, 0, n - 1);
    if (other != row) std::swap_ranges(a + row * n, a + (row + 1) * n, a + other * n);
  }
}

// Permutation matrices that put beside each eigenvalue in operand 0 the nearest in operand 1.
void MatchEigenvalues(const CustomCall& call) {
  const Shape& shape = call.operands[0].shape;
  const int64_t n = shape.dims().back();
  const auto* wanted = static_cast<const Complex*>(call.operands[0].data);
  const auto* found = static_cast<const Complex*>(call.operands[1].data);
  const absl::Span<double> matrices = *call.results[0].As<double>();
  std::ranges::fill(matrices, 0);
  for (int64_t first = 0; first < shape.element_count(); first += n) {
    std::vector<int64_t> left(n);
    std::iota(left.begin(), left.end(), first);
    for (int64_t j = 0; j < n; ++j) {
      const auto nearest = std::ranges::min_element(
          left, {}, [&](int64_t k) { return std::abs(found[k] - wanted[first + j]); });
      matrices[*nearest * n + j] = 1;
      left.erase(nearest);
    }
  }
}

// `x` times a matrix, along its last dimension.
Instruction* Times(Builder& b, Instruction* x, Instruction* matrices) {
  const DimVector batch = Sequence(matrices->shape().rank() - 2);
  return b.Dot(x, b.Convert(matrices, x->type()),
               {batch, {x->shape().rank() - 1}, batch, {std::ssize(batch)}});
}

Instruction* Conjugate(Builder& b, Instruction* x) {
  return IsComplex(x->type()) ? b.Complex(b.Real(x), b.Negate(b.Imag(x))) : x;
}

// For each column of `vectors`, the number of magnitude 1 that brings it nearest to `wanted`'s.
Expr Phases(Builder& b, Instruction* vectors, Instruction* wanted) {
  const ElementType type = vectors->type();
  const Expr overlap(
      b, b.Reduce(b.Multiply(Conjugate(b, vectors), b.Convert(wanted, type)), b.Scalar(type, 0),
                  {vectors->shape().rank() - 2}, b.Reducer(kAdd, type)));
  return Select(Op(kAbs, overlap) > 0, Op(kSign, overlap), 1);
}

// Multiplies the vectors that lie along `dim` by one factor each.
Instruction* Scaled(Instruction* matrices, int64_t dim, Expr factors) {
  const DimVector& dims = matrices->dims();
  return (factors.Broadcast(dims, OtherDims(std::ssize(dims), {dim})) *
          Expr(factors.builder(), matrices))
      .get();
}

void AlignVectors(Builder& b, const Instruction& op, InstructionSpan module, Values& shadow,
                  HostCallBuilder call_host) {
  const int64_t down = op.operand(0)->shape().rank() - 2;
  const auto align = [&](size_t i) {
    const Expr phases = Phases(b, shadow[i], module[i]);
    shadow[i] = Scaled(shadow[i], down, phases);
    return phases.get();
  };
  if (CallsLapack(op, "syevd") || CallsLapack(op, "heevd")) align(0);
  if (CallsLapack(op, "gesdd") || CallsLapack(op, "gesvd")) {
    // The results are the input, S, U and the adjoint of V.
    Instruction* phases = Conjugate(b, align(2));
    std::vector<PadDim> to_rows(down + 1);
    to_rows[down].high = shadow[3]->dims()[down] - phases->dims()[down];
    shadow[3] =
        Scaled(shadow[3], down + 1, {b, b.Pad(phases, b.Scalar(phases->type(), 1), to_rows)});
  }
  if (!CallsLapack(op, "geev")) return;
  const auto eigenvalues = [&](InstructionSpan results) {
    Instruction* values =
        IsComplex(results[0]->type()) ? results[0] : b.Complex(results[0], results[1]);
    return b.Convert(values, ElementType::kC128);
  };
  Instruction* order = call_host({eigenvalues(module), eigenvalues(shadow)},
                                 Shape(ElementType::kF64, op.operand(0)->dims()), MatchEigenvalues);
  for (size_t i = 0; i + 1 < shadow.size(); ++i) {
    shadow[i] = Times(b, shadow[i], order);
    if (shadow[i]->shape().rank() > down + 1) align(i);
  }
}

}  // namespace

bool IsRoutine(const Instruction& op) {
  if (!op.is(kCustomCall)) return op.is(kFft);
  // Nothing brings these into line: another order of columns or eigenvalues changes all the rest.
  if (CallsLapack(op, "geqp3") || CallsLapack(op, "gees")) return false;
  const std::string& target = op.attrs<CustomCallAttrs>().target;
  return FindLinalgTarget(target) != nullptr || target == kSparseProductTarget;
}

bool CanRefine(const Instruction& op) {
  if (!op.is(kCustomCall) || op.operand(0)->type() != ElementType::kF64) return false;
  const DimVector& dims = op.operand(0)->dims();
  return CallsLapack(op, "trsm") || CallsLapack(op, "potrf") ||
         (CallsLapack(op, "getrf") && dims.back() == dims[dims.size() - 2]);
}

void FollowRoutine(Builder& b, ShadowStep& step, HostCallBuilder call_host) {
  const Instruction& op = step.op;
  const Values module = Reals(step.results);
  Values operands;
  for (const Shadowed& x : step.operands) operands.push_back(x.ShadowOrReal());
  CustomCallAttrs attrs = op.attrs<CustomCallAttrs>();
  if (absl::StartsWith(attrs.target, "lapack_")) {
    attrs.target[kTypeLetter] = LapackLetter(operands[0]->type());
  }
  Values shadow =
      lowering::Leaves(b, b.OpWithShape(kCustomCall, Widened(op.shape()), operands, attrs));
  AlignVectors(b, op, module, shadow, call_host);
  if (CallsLapack(op, "getrf")) {
    const bool is_complex = IsComplex(operands[0]->type());
    shadow[0] = call_host({operands[0], module[1], shadow[0], shadow[1]}, operands[0]->shape(),
                          is_complex ? FactorWithPivots<Complex> : FactorWithPivots<double>);
  } else if (IsInteger(shadow.back()->type())) {  // What a failed routine leaves means nothing.
    for (Instruction*& x : absl::MakeSpan(shadow).first(shadow.size() - 1)) {
      x = lowering::NanOnFailure(b, x, shadow.back());
    }
  }
  for (size_t i = 0; i < shadow.size(); ++i) {
    if (HasInexact(shadow[i]->shape())) step.results[i].shadow = shadow[i];
  }
  if (!CanRefine(op)) return;

  const Pair a = step.operands[0].AsPair(b);
  const Expr rough(b, shadow[0]);
  const auto swapped = [&](Expr part) {
    return Expr(b, call_host({part.get(), module[1]}, part->shape(), SwapRows));
  };
  step.results[0].Set(CallsLapack(op, "getrf") ? RefineLu(a.Map(swapped), rough)
                      : CallsLapack(op, "potrf")
                          ? RefineCholesky(op, a, rough)
                          : RefineTriangularSolve(op, a, step.operands[1].AsPair(b), rough));
}

}  // namespace hlojit::wide
