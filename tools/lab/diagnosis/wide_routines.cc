// LAPACK in f64 may choose other pivots than in f32, list eigenvalues in another order, or flip a
// vector. That is no error, and beside the module's own pivots it would even be wrong. So the
// shadow's results are brought into line with the module's choices.
#include "hlojit/tools/lab/diagnosis/wide_routines.h"

#include <algorithm>
#include <array>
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

namespace hlojit {
namespace {

using enum Opcode;
using lowering::CallsLapack;
using lowering::Values;
using Complex = std::complex<double>;

constexpr size_t kTypeLetter = 7;  // As in lapack_sgetrf_ffi.

// Gaussian elimination of matrices (operand 0) with the row swaps that are given (operand 1).
template <typename T>
void FactorWithPivots(const CustomCall& call) {
  const Shape& shape = call.operands[0].shape;
  const int64_t rows = shape.dim(shape.rank() - 2), columns = shape.dims().back();
  const auto* pivot = static_cast<const int32_t*>(call.operands[1].data);
  T* a = static_cast<T*>(call.results[0].data);
  const T* end =
      std::copy_n(static_cast<const T*>(call.operands[0].data), shape.element_count(), a);
  for (; a != end; a += rows * columns) {
    for (int64_t k = 0; k < std::min(rows, columns); ++k) {
      T* top = a + k * columns;
      if (const int64_t other = *pivot++ - 1; other > k && other < rows) {
        std::swap_ranges(top, top + columns, a + other * columns);
      }
      for (T* row = top + columns; row != a + rows * columns; row += columns) {
        if (row[k] == T(0)) continue;
        const T factor = row[k] /= top[k];
        for (int64_t j = k + 1; j < columns; ++j) row[j] -= factor * top[j];
      }
    }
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

bool MakesChoices(const Instruction& op) {
  const auto calls = [&](absl::string_view driver) { return CallsLapack(op, driver); };
  return IsRoutine(op) &&
         std::ranges::any_of(std::array{"getrf", "syevd", "heevd", "gesdd", "gesvd", "geev"},
                             calls);
}

Instruction* WideRoutine(Builder& b, const Instruction& op, InstructionSpan operands,
                         Instruction* result, HostCallBuilder call_host) {
  const Shape shape = Widened(op.shape());
  if (op.is(kFft)) return b.OpWithShape(kFft, shape, operands, op.attrs());
  const Values module = lowering::Leaves(b, result);
  if (CallsLapack(op, "getrf")) {
    const bool is_complex = IsComplex(operands[0]->type());
    return b.Tuple({call_host({operands[0], module[1]}, operands[0]->shape(),
                              is_complex ? FactorWithPivots<Complex> : FactorWithPivots<double>),
                    module[1], module[2]});
  }
  CustomCallAttrs attrs = op.attrs<CustomCallAttrs>();
  if (absl::StartsWith(attrs.target, "lapack_")) {
    attrs.target[kTypeLetter] = LapackLetter(operands[0]->type());
  }
  Values shadow = lowering::Leaves(b, b.OpWithShape(kCustomCall, shape, operands, attrs));
  AlignVectors(b, op, module, shadow, call_host);
  if (IsInteger(shadow.back()->type())) {  // What a routine leaves when it fails means nothing.
    for (Instruction*& x : absl::MakeSpan(shadow).first(shadow.size() - 1)) {
      x = lowering::NanOnFailure(b, x, shadow.back());
    }
  }
  return lowering::FromLeaves(b, shape, shadow);
}

}  // namespace hlojit
