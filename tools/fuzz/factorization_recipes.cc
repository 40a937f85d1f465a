// Factorizations, at sizes and in places that reach each method: generated code, lanes and blocks.

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using ElementType::kC128, ElementType::kC64, ElementType::kF32, ElementType::kF64,
    ElementType::kS32;
using enum Opcode;
using lowering::Values;

// Random numbers, with a real diagonal that dominates. So the matrices are well conditioned and
// positive definite, and no rounding can change a pivot.
Instruction* Dominant(Scope& s, const Shape& shape) {
  Literal x(shape);
  const int64_t parts = IsComplex(shape.type()) ? 2 : 1;
  const int64_t rows = shape.dim(1), columns = shape.dim(2);
  for (int64_t i = 0; i < shape.element_count() * parts; ++i) {
    const bool is_diagonal = i / parts / columns % rows == i / parts % columns;
    const double noise = s.random().Between(-1000, 1000) / (4000.0 * std::max(rows, columns));
    x.SetNumber(i, !is_diagonal ? noise : i % parts == 0 ? 1 + noise : 0);
  }
  return s.builder().Constant(x);
}

Instruction* CallLapack(Builder& b, absl::string_view routine, const Shape& result,
                        InstructionSpan operands, std::string config = "") {
  return b.OpWithShape(
      kCustomCall, result, operands,
      CustomCallAttrs{LapackTarget(operands[0]->type(), routine), std::move(config)});
}

Instruction* Lu(Builder& b, Instruction* a) {
  const Shape pivots(kS32, {a->dims()[0], std::min(a->dims()[1], a->dims()[2])});
  const Shape results = Shape::Tuple({a->shape(), pivots, Shape(kS32, {a->dims()[0]})});
  return b.GetTupleElement(CallLapack(b, "getrf", results, {b.Reverse(a, {1})}), 0);
}

// Gives R, Q, or a product with Q.
Instruction* Qr(Random& random, Builder& b, Instruction* a) {
  const DimVector& dims = a->dims();
  const Shape taus = a->shape().WithDims({dims[0], std::min(dims[1], dims[2])});
  const Values factors =
      lowering::Elements(b, b.OpWithShape(kCustomCall, Shape::Tuple({a->shape(), taus}), {a},
                                          CustomCallAttrs{std::string(kQrTarget)}));
  if (random.OneIn(3)) return factors[0];
  if (dims[1] >= dims[2] && random.OneIn(2)) {
    return b.OpWithShape(kCustomCall, a->shape(), factors,
                         CustomCallAttrs{std::string(kReflectorProductTarget)});
  }
  const bool left = random.OneIn(2);
  Instruction* c = left ? a : b.Transpose(a, {0, 2, 1});
  Instruction* product = CallLapack(
      b, IsComplex(a->type()) ? "unmqr" : "ormqr", c->shape(), {factors[0], factors[1], c},
      absl::StrCat("{left = ", left, ", transpose = ", random.Below(2), "}"));
  return left ? product : b.Transpose(product, {0, 2, 1});
}

Instruction* Solve(Random& random, Builder& b, Instruction* triangle, Instruction* rhs) {
  const bool left = random.OneIn(2);
  Instruction* x =
      b.Op(kTriangularSolve, {triangle, left ? rhs : b.Transpose(rhs, {0, 2, 1})},
           TriangularSolveAttrs{
               left, random.OneIn(2), random.OneIn(2),
               random.Of({TransposeA::kNo, TransposeA::kTranspose, TransposeA::kAdjoint})});
  return left ? x : b.Transpose(x, {0, 2, 1});
}

}  // namespace

Instruction* AddFactorization(Scope& s) {
  Random& random = s.random();
  Builder& b = s.builder();
  const int64_t limit = random.Of({4, 4, 10, 30, 150});
  const int64_t batch = limit > 30 ? random.Of({1, 1, 2}) : random.Of({1, 1, 3, 5, 19, 50});
  const int64_t rows = random.Between(1, limit);
  enum Kind { kLu, kQr, kSolve, kSquareRoot };
  const Kind kind = random.Of({kLu, kQr, kQr, kSolve, kSolve, kSquareRoot});
  const int64_t columns = kind == kSquareRoot ? rows
                          : random.OneIn(5)   ? 1
                                              : random.Between(1, limit);
  const Shape shape(random.Of({kF32, kF32, kF64, kC64, kC128}), {batch, rows, columns});
  Instruction* triangle = Dominant(s, shape.WithDims({batch, rows, rows}));
  // Without an input in it, the matrix would be a constant.
  Instruction* scales = s.SmallIntegers(s.Shaped(Shape(kF32, {batch})), 0);
  Instruction* a =
      b.Multiply(Dominant(s, shape),
                 b.Broadcast(b.Convert(b.Add(scales, 8), shape.type()), shape.dims(), {0}));

  const auto factor = [&](Builder& in, Instruction* matrices, Instruction* triangles) {
    if (kind == kLu) return Lu(in, matrices);
    if (kind == kQr) return Qr(random, in, matrices);
    if (kind == kSolve) return Solve(random, in, triangles, matrices);
    return in.Op(kCholesky, {matrices}, CholeskyAttrs{random.OneIn(2)});
  };
  const auto trip = [&](Builder& body, Expr i, InstructionSpan inputs, InstructionSpan) {
    Instruction* scale = (i + 1).Convert(shape.type()).Broadcast(shape.dims()).get();
    return Values{factor(body, body.Multiply(inputs[0], scale), inputs[1])};
  };
  Instruction* result = random.OneIn(2) ? factor(b, a, triangle)
                                        : lowering::ForLoop(b, 2, {a, triangle}, {a}, trip)[0];
  // The offset keeps results away from zero, where a relative tolerance is too strict.
  if (IsComplex(shape.type())) result = b.Add(b.Real(result), b.Multiply(b.Imag(result), 2));
  return b.Add(result, 64);
}

}  // namespace hlojit::fuzz
