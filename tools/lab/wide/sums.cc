// Sums of pairs, at the speed of a few f64 sums. Each term is cut into a head, which lies on a grid
// so coarse that the heads add up with no rounding in any order, and a tail. Only the sum of the
// tails rounds, and that is small. So a product takes three calls of the ordinary GEMM:
//
//   a * b = head(a) * head(b) + (head(a) * tail(b) + tail(a) * b)
//
// This is the splitting of Ozaki, Ogita, Oishi and Rump.
#include "hlojit/tools/lab/wide/sums.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

namespace hlojit::wide {
namespace {

using enum Opcode;

constexpr ElementType kF64 = ElementType::kF64;

// The bits that each of so many terms may have, if their sum is to be exact.
int BitsOfEach(int64_t terms) {
  return std::numeric_limits<double>::digits - 1 - std::bit_width(static_cast<uint64_t>(terms));
}

// The heads have `bits` bits, counted from the largest magnitude along `dims`.
std::pair<Expr, Expr> HeadAndTail(Pair x, DimSpan dims, int bits) {
  Builder& b = x.high.builder();
  const Expr largest(
      b, b.Reduce(Op(kAbs, x.high).get(), b.Scalar(kF64, 0), dims, b.Reducer(kMaximum, kF64)));
  constexpr int64_t kExponentMask = int64_t{0x7FF} << 52;
  const Expr power = (largest.Bitcast(ElementType::kS64) & kExponentMask).Bitcast(kF64);
  // Adding this rounds away all that is below the grid.
  Expr shifter = power * (3.0 * static_cast<double>(int64_t{1} << (52 - bits)));
  shifter = formulas::Select(Op(kIsFinite, shifter), shifter, 0)
                .Broadcast(x.high->dims(), OtherDims(x.high->shape().rank(), dims));
  const Expr head = (x.high + shifter) - shifter;
  return {head, x.has_low() ? (x.high - head) + x.low : x.high - head};
}

DimVector AllDims(Pair x) { return Sequence(x.high->shape().rank()); }

}  // namespace

Pair ProductLike(const Instruction& op, Pair lhs, Pair rhs) {
  Builder& b = lhs.high.builder();
  const auto product = [&](Expr x, Expr y) {
    return Expr(b, b.OpWithShape(op.opcode(), op.shape(), {x.get(), y.get()}, op.attrs()));
  };
  DimVector lhs_dims = AllDims(lhs), rhs_dims = AllDims(rhs);
  if (op.is(kDot)) {
    lhs_dims = op.attrs<DotAttrs>().lhs_contracting;
    rhs_dims = op.attrs<DotAttrs>().rhs_contracting;
  } else {
    rhs_dims = OtherDims(std::ssize(rhs_dims), {op.attrs<ConvolutionAttrs>().dims.kernel_output});
  }
  const int bits = BitsOfEach(Product(Pick(rhs.high->dims(), rhs_dims))) / 2;
  const auto [lhs_head, lhs_tail] = HeadAndTail(lhs, lhs_dims, bits);
  const auto [rhs_head, rhs_tail] = HeadAndTail(rhs, rhs_dims, bits);
  const Expr tails = product(lhs_head, rhs_tail) + product(lhs_tail, rhs.high);
  return Corrected(product(lhs_head, rhs_head), tails);
}

Pair SumLike(const Instruction& op, Pair terms, Pair initial) {
  Builder& b = terms.high.builder();
  const DimVector dims = op.is(kReduce) ? op.attrs<DimsAttrs>().dims : AllDims(terms);
  const auto [head, tail] =
      HeadAndTail(terms, dims, std::min(BitsOfEach(Product(Pick(terms.high->dims(), dims))), 50));
  const auto sum = [&](Expr x, Expr start) {
    return Expr(b, b.Op(op.opcode(), {x.get(), start.get()}, op.attrs(), {b.Reducer(kAdd, kF64)}));
  };
  // The initial value is nearly always zero, and then costs the heads' sum no rounding.
  return Corrected(sum(head, initial.high), sum(tail, initial.high.Like(initial.low)));
}

}  // namespace hlojit::wide
