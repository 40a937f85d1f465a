// The terms are positive, so the bound on a sum's error is relative to the sum itself. They are
// chosen so that a long chain's roundings all go one way: either they are nearly equal, or the
// first is so large that each of the others is lost when it is added to it.

#include <algorithm>
#include <cmath>
#include <vector>

#include "hlojit/hlo/builder.h"
#include "hlojit/tools/fuzz/twins.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;
using ElementType::kF32, ElementType::kF64, ElementType::kS32, ElementType::kS64;

// From docs/numerics.md, for f32.
constexpr double kSumBound = 1e-5;
constexpr double kMatrixBound = 1e-4;

enum class Kind : uint8_t { kReduce, kWindow, kRunning, kDot, kConvolution };
// What a reducer does beside the sum.
enum class Beside : uint8_t { kNothing, kImaginaryPart, kMaximum, kLastTerm };

struct LongSum {
  Kind kind = Kind::kReduce;
  Beside beside = Beside::kNothing;
  DimVector dims;       // Of the terms.
  DimVector summed;     // Which of them are added up.
  int64_t columns = 0;  // Of the other operand of a product; 0 if that has no free dimension.
  bool backwards = false;
};

LongSum ChooseSum(Random& random) {
  using enum Kind;
  LongSum sum{.kind = random.Of({kReduce, kReduce, kWindow, kRunning, kDot, kDot, kConvolution}),
              .backwards = random.OneIn(2)};
  const bool is_product = sum.kind >= kDot;
  if (!is_product && random.OneIn(2)) {
    sum.beside = random.Of({Beside::kImaginaryPart, Beside::kMaximum, Beside::kLastTerm});
  }
  if (is_product) sum.columns = random.Of({sum.kind == kDot ? 0 : 1, sum.kind == kDot ? 0 : 2, 5});
  // The evaluator would need quadratic time for these.
  if (sum.kind == kRunning && sum.beside >= Beside::kMaximum) sum.backwards = false;
  const int64_t kept = random.Of({1, 1, 1, 2, 3, 16, 35});
  const int64_t elements = random.Of({20'000, 100'000, 400'000}) / (sum.kind == kRunning ? 4 : 1);
  const int64_t length = random.Between(elements / kept / 2, elements / kept);
  const int64_t inner = sum.kind == kRunning ? 1 : random.Of({1, 1, 2, 7, 100});
  const DimVector sizes = {length / inner, inner, kept};
  const DimVector order = random.Permutation(3);
  sum.dims = Pick(sizes, order);
  for (int64_t role : {0, 1}) sum.summed.push_back(std::ranges::find(order, role) - order.begin());
  return sum;
}

Instruction* SumOfProducts(Builder& b, const LongSum& sum, Instruction* x) {
  DimVector dims = Pick(sum.dims, sum.summed);
  if (sum.columns > 0) dims.push_back(sum.columns);
  const Shape shape(kS32, dims);
  Instruction* one_or_two = b.Add(b.And(b.Iota(shape, 0), b.Splat(shape, 1)), b.Splat(shape, 1));
  Instruction* weights = b.Convert(one_or_two, x->type());
  const int64_t kept = OtherDims(3, sum.summed)[0];
  if (sum.kind == Kind::kDot) {
    if (sum.dims[kept] > 1) return b.Dot(x, weights, {{}, sum.summed, {}, {0, 1}});
    return b.Dot(
        b.Reshape(b.Transpose(x, {sum.summed[0], sum.summed[1], kept}), {dims[0], dims[1]}),
        weights, {{}, {0, 1}, {}, {0, 1}});
  }
  // As in the gradient of a kernel, the window is as long as the input.
  ConvolutionAttrs attrs;
  attrs.dims = {kept, sum.summed[1], {sum.summed[0]}, 1, 2, {0}, 0, 1, {2}};
  attrs.window = {{.size = dims[0], .pad_high = sum.backwards ? 1 : 0}};
  return b.Op(kConvolution, {x, weights}, attrs);
}

Computation* SumBeside(const Builder& outer, Beside beside, ElementType type) {
  Builder b = outer.NewComputation("sum_beside");
  std::vector<Instruction*> p(4);
  for (Instruction*& parameter : p) parameter = b.Parameter(Shape(type));
  return b.Finish(
      b.Tuple({b.Add(p[0], p[2]), beside == Beside::kMaximum ? b.Maximum(p[1], p[3]) : p[3]}));
}

Attrs ReductionAttrs(const LongSum& sum) {
  if (sum.kind == Kind::kReduce) return DimsAttrs{sum.summed};
  Window window(3);
  for (int64_t d : sum.summed) window[d].size = sum.dims[d];
  WindowDim& w = window[sum.summed[0]];
  (sum.backwards ? w.pad_high : w.pad_low) = sum.kind == Kind::kRunning ? w.size - 1 : 1;
  return WindowAttrs{window};
}

Instruction* Add(Builder& b, const LongSum& sum, Instruction* x) {
  if (sum.kind >= Kind::kDot) return SumOfProducts(b, sum, x);
  const Opcode opcode = sum.kind == Kind::kReduce ? kReduce : kReduceWindow;
  const Beside beside = IsFloat(x->type()) ? sum.beside : Beside::kNothing;
  if (beside == Beside::kImaginaryPart) x = b.Complex(b.Negate(x), x);
  Instruction* zero = b.Scalar(x->type(), 0);
  if (beside == Beside::kMaximum || beside == Beside::kLastTerm) {
    return b.GetTupleElement(
        b.Op(opcode, {x, x, zero, zero}, ReductionAttrs(sum), {SumBeside(b, beside, x->type())}),
        0);
  }
  Instruction* total = b.Op(opcode, {x, zero}, ReductionAttrs(sum), {b.Reducer(kAdd, x->type())});
  return beside == Beside::kImaginaryPart ? b.Imag(total) : total;
}

}  // namespace

Generated GenerateLongSum(Random& random) {
  const LongSum sum = ChooseSum(random);
  const ElementType type = random.OneIn(4) ? kF64 : kF32;
  const int digits = FormatOf(type).mantissa_bits + 1;
  const bool has_spike = random.OneIn(2);
  // Half a unit in the spike's last place is 64, and twice a small term is below that.
  const int64_t spike = int64_t{64} << digits;
  const int64_t base =
      has_spike ? 22 : random.Between(int64_t{1} << (digits - 2), int64_t{1} << (digits - 1));
  const auto terms = [&](Builder& b) {
    const Shape shape(kS64, sum.dims);
    Instruction* all = b.Add(b.Parameter(shape), b.Splat(shape, base));
    if (!has_spike) return all;
    Instruction* place = b.Or(b.Iota(shape, sum.summed[0]), b.Iota(shape, sum.summed[1]));
    return b.Select(b.Compare(Direction::kEq, place, b.Splat(shape, 0)), b.Splat(shape, spike),
                    all);
  };

  Generated generated;
  Builder b(*generated.module.AddComputation("main"));
  Instruction* x = b.Convert(terms(b), type);
  if (random.OneIn(2)) x = b.Op(kOptBarrier, {x});
  generated.module.set_entry(b.Finish(Add(b, sum, x)));

  // The sum of whole f64 terms would overflow, so their halves are added apart.
  constexpr int64_t kHalf = int64_t{1} << 26;
  Builder t(*generated.twin.emplace().AddComputation("main"));
  Instruction* whole = terms(t);
  Instruction* half = t.Splat(whole->shape(), kHalf);
  Instruction* high = t.Convert(Add(t, sum, t.Divide(whole, half)), kF64);
  Instruction* low = t.Convert(Add(t, sum, t.Remainder(whole, half)), kF64);
  Instruction* exact = t.Add(t.Multiply(high, t.Splat(high->shape(), kHalf)), low);
  generated.twin->set_entry(t.Finish(t.Convert(exact, type)));

  const bool is_matrix =
      sum.kind == Kind::kConvolution || (sum.kind == Kind::kDot && exact->shape().rank() > 1);
  generated.tolerance = {std::ldexp(is_matrix ? kMatrixBound : kSumBound, 24 - digits), 0};
  return generated;
}

}  // namespace hlojit::fuzz
