// Builds a module and its twin side by side. Every value holds whole numbers from 0 to 9, so all
// sums are exact, and its padding starts out as a number that would spoil any result.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "hlojit/tools/fuzz/recipes.h"
#include "hlojit/tools/fuzz/twins.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;
using ElementType::kF32, ElementType::kS32;

constexpr int kBounded = 0;
constexpr int kTwin = 1;
constexpr int64_t kMaxElements = 3000;

// One array, in each of the two modules.
using Pair = std::array<Instruction*, 2>;

const DimVector& Bounds(const Pair& x) { return x[kBounded]->dims(); }
const DimVector& Sizes(const Pair& x) { return x[kTwin]->dims(); }
int64_t Rank(const Pair& x) { return std::ssize(Bounds(x)); }

class DynamicChain {
 public:
  DynamicChain(Random& random, Module& bounded, Module& twin)
      : random_(random),
        type_(random.Of({kF32, kF32, kS32})),
        builders_{Builder(*bounded.AddComputation("main")), Builder(*twin.AddComputation("main"))},
        digit_(Both([](Builder& b, int) { return b.Parameter(Shape(kS32)); })) {}

  // Returns whether every result has fixed bits.
  bool Build() {
    using Chain = DynamicChain;
    static constexpr std::array kSteps = {
        &Chain::Elementwise, &Chain::Elementwise, &Chain::Rearrange,   &Chain::Reshape,
        &Chain::Slice,       &Chain::Pad,         &Chain::Concatenate, &Chain::Reduce,
        &Chain::Pool,        &Chain::Dot,         &Chain::Convolve,    &Chain::Sort,
        &Chain::TopK,        &Chain::Scatter,     &Chain::Solve,       &Chain::Loop};
    DimVector bounds(random_.Between(1, 4));
    for (int64_t& bound : bounds) bound = random_.Of({1, 2, 3, 4, 5, bounds.size() < 4 ? 17 : 6});
    std::vector<Pair> results = {Input(Below(bounds), bounds)};
    for (int64_t count = random_.Between(1, 5); count > 0; --count) {
      const Pair x = results.back();
      if (Rank(x) == 0 || Product(Bounds(x)) == 0 || Product(Bounds(x)) > kMaxElements) break;
      if (!random_.OneIn(4)) results.pop_back();
      const Pair y = (this->*random_.From(kSteps))(x);
      results.push_back(Both([&](Builder& b, int side) {
        return b.Remainder(b.Abs(y[side]), b.Splat(y[side]->shape(), 10));
      }));
    }
    const bool normalizes = Rank(results.back()) > 1 && random_.OneIn(6);
    if (normalizes) results.push_back(BatchNorm(results.back()));
    Both([&](Builder& b, int side) {
      std::vector<Instruction*> members;
      members.reserve(results.size());
      for (const Pair& result : results) members.push_back(result[side]);
      Instruction* root = members.size() == 1 ? members[0] : b.Tuple(members);
      b.module().set_entry(b.Finish(root));
      return root;
    });
    return !normalizes;
  }

 private:
  Pair Both(const auto& make) {
    return {make(builders_[kBounded], kBounded), make(builders_[kTwin], kTwin)};
  }

  DimVector Below(DimVector bounds) {
    for (int64_t& size : bounds) {
      if (!random_.OneIn(3)) size = random_.OneIn(12) ? 0 : random_.Between(1, size);
    }
    return bounds;
  }

  // A size that the compiler cannot know.
  Instruction* Hidden(int64_t size) {
    Builder& b = builders_[kBounded];
    return b.Add(b.Scalar(kS32, size), b.Divide(digit_[kBounded], b.Scalar(kS32, 10)));
  }

  Pair Input(const DimVector& sizes, const DimVector& bounds, bool all_dynamic = false) {
    Pair x =
        Both([&](Builder& b, int) { return b.Convert(b.Parameter(Shape(kS32, sizes)), type_); });
    Builder& b = builders_[kBounded];
    std::vector<PadDim> padding(sizes.size());
    for (size_t d = 0; d < sizes.size(); ++d) padding[d].high = bounds[d] - sizes[d];
    x[kBounded] = b.Pad(x[kBounded], b.Scalar(type_, random_.Of<double>({NAN, 1001})), padding);
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      if (sizes[d] == bounds[d] && !all_dynamic && random_.OneIn(2)) continue;
      x[kBounded] = b.Op(kSetDimensionSize, {x[kBounded], Hidden(sizes[d])}, DimsAttrs{{d}});
    }
    return x;
  }

  // The twin's `x` with this size along `d`: its start, or its one element repeated.
  Instruction* Fitted(Instruction* x, int64_t d, int64_t size) {
    Builder& b = builders_[kTwin];
    DimVector dims = x->dims();
    if (size <= dims[d]) return b.SliceInDim(x, d, 0, size);
    const DimVector others = OtherDims(std::ssize(dims), {d});
    dims[d] = size;
    return b.Broadcast(b.Reshape(x, Pick(dims, others)), dims, others);
  }

  Pair Elementwise(Pair x) {
    DimVector sizes = Below(Bounds(x));
    for (int64_t d = 0; d < Rank(x); ++d) {
      // Only beside a dynamic size is a size of 1 repeated, and this one may be static.
      if (sizes[d] == 1 && Sizes(x)[d] == Bounds(x)[d]) sizes[d] = Bounds(x)[d];
    }
    Pair y = Input(sizes, Bounds(x), /*all_dynamic=*/true);
    for (int64_t d = 0; d < Rank(x); ++d) {
      const int64_t m = Sizes(x)[d];
      const int64_t size = m == 1 || sizes[d] == 1 ? m * sizes[d] : std::min(m, sizes[d]);
      for (Pair* operand : {&x, &y}) (*operand)[kTwin] = Fitted((*operand)[kTwin], d, size);
    }
    const Opcode opcode = random_.Of({kAdd, kMultiply, kMaximum});
    return Both([&](Builder& b, int side) { return b.Op(opcode, {x[side], y[side]}); });
  }

  Pair Rearrange(Pair x) {
    const DimVector order = random_.Permutation(Rank(x));
    const DimVector reversed = random_.Distinct(random_.Between(0, Rank(x)), Rank(x));
    return Both(
        [&](Builder& b, int side) { return b.Reverse(b.Transpose(x[side], order), reversed); });
  }

  Pair Reshape(Pair x) {
    const DimVector order = random_.Permutation(Rank(x));
    const bool flattens = random_.OneIn(2);
    const auto to = [&](DimSpan dims) {
      return flattens ? DimVector{Product(dims)} : Pick(dims, order);
    };
    Shape shape(type_, to(Bounds(x)));
    std::vector<Instruction*> operands = {x[kBounded]};
    for (int64_t size : to(Sizes(x))) {
      shape.set_dynamic(std::ssize(operands) - 1, true);
      operands.push_back(Hidden(size));
    }
    return {builders_[kBounded].OpWithShape(kDynamicReshape, shape, operands),
            builders_[kTwin].Reshape(x[kTwin], to(Sizes(x)))};
  }

  Pair Slice(Pair x) {
    const int64_t d = random_.Below(Rank(x));
    const int64_t start = random_.Below(Bounds(x)[d]);
    const int64_t limit = random_.Between(start + 1, Bounds(x)[d]);
    const Pair part = Both([&](Builder& b, int side) {
      const int64_t size = x[side]->dims()[d];
      return b.SliceInDim(x[side], d, std::min(start, size), std::min(limit, size));
    });
    Shape shape = part[kBounded]->shape();
    shape.set_dynamic(d, true);
    part[kBounded]->set_shape(shape);
    return part;
  }

  Pair Pad(Pair x) {
    std::vector<PadDim> padding(Rank(x));
    padding[random_.Below(Rank(x))] = {random_.Below(3), random_.Below(3), random_.Below(2)};
    return Both([&](Builder& b, int side) { return b.Pad(x[side], b.Scalar(type_, 7), padding); });
  }

  Pair Concatenate(Pair x) {
    const int64_t d = random_.Below(Rank(x));
    DimVector sizes = Sizes(x), bounds = Bounds(x);
    bounds[d] = random_.Between(1, 4);
    sizes[d] = random_.Between(0, bounds[d]);
    const Pair y = Input(sizes, bounds);
    return Both(
        [&](Builder& b, int side) { return b.Concatenate({x[side], y[side], x[side]}, d); });
  }

  Pair Reduce(Pair x) {
    const DimVector dims = random_.Distinct(random_.Between(1, Rank(x)), Rank(x));
    const Opcode opcode = random_.Of({kAdd, kMaximum});
    return Both([&](Builder& b, int side) {
      return b.Reduce(x[side], b.Scalar(type_, 1), dims, b.Reducer(opcode, type_));
    });
  }

  WindowDim WindowFor(int64_t bound) {
    WindowDim w = RandomWindowDim(random_, bound);
    w.pad_low = std::abs(w.pad_low);
    w.pad_high = std::abs(w.pad_high);
    return w;
  }

  // Max pooling, or its gradient.
  Pair Pool(Pair x) {
    const bool is_gradient = random_.OneIn(2);
    WindowAttrs attrs{Window(Rank(x))};
    for (int64_t d : random_.Distinct(std::min<int64_t>(Rank(x), 2), Rank(x))) {
      WindowDim& w = attrs.window[d] = WindowFor(Bounds(x)[d]);
      if (is_gradient) w.base_dilation = w.window_dilation = 1;
    }
    return Both([&](Builder& b, int side) {
      Instruction* zero = b.Scalar(type_, 0);
      Instruction* pooled =
          b.Op(kReduceWindow, {x[side], zero}, attrs, {b.Reducer(kMaximum, type_)});
      if (!is_gradient) return pooled;
      return b.Op(kSelectAndScatter, {x[side], pooled, zero}, attrs,
                  {Comparator(b, {x[side]}, {Direction::kGe}), b.Reducer(kAdd, type_)});
    });
  }

  Pair Dot(Pair x) {
    const int64_t d = random_.Below(Rank(x));
    const Pair y = Input({random_.Between(1, 3), Sizes(x)[d]}, {3, Bounds(x)[d]});
    return Both([&](Builder& b, int side) { return b.Dot(x[side], y[side], {{}, {d}, {}, {1}}); });
  }

  // Laid out as in `bf01_oi01->bf01`.
  Pair Convolve(Pair x) {
    if (Rank(x) < 3) return Dot(x);
    const DimVector spatial = OtherDims(Rank(x), {0, 1});
    ConvolutionAttrs attrs;
    attrs.dims = {0, 1, spatial, 1, 0, spatial, 0, 1, spatial};
    DimVector sizes = {random_.Between(1, 3), Sizes(x)[1]}, bounds = {3, Bounds(x)[1]};
    for (int64_t d : spatial) attrs.window.push_back(WindowFor(Bounds(x)[d]));
    const Pair weights = Input(sizes, bounds);
    return Both([&](Builder& b, int side) {
      DimVector dims = weights[side]->dims();
      for (const WindowDim& w : attrs.window) dims.push_back(w.size);
      Instruction* kernel =
          b.Add(b.Broadcast(weights[side], dims, {0, 1}), b.Iota(Shape(type_, dims), 2));
      return b.Op(kConvolution, {x[side], kernel}, attrs);
    });
  }

  Pair Sort(Pair x) {
    const SortAttrs attrs{{random_.Below(Rank(x))}, true};
    const CompareAttrs order{random_.Of({Direction::kLt, Direction::kGt})};
    return Both([&](Builder& b, int side) {
      return b.Op(kSort, {x[side]}, attrs, {Comparator(b, {x[side]}, order)});
    });
  }

  Pair TopK(Pair x) {
    const TopKAttrs attrs{random_.Between(1, Bounds(x).back()), random_.OneIn(2)};
    const int64_t member = random_.Below(2);
    return Both([&](Builder& b, int side) {
      const TopKAttrs fitted{std::min(attrs.k, x[side]->dims().back()), attrs.largest};
      return b.Convert(b.GetTupleElement(b.Op(kTopK, {x[side]}, fitted), member), type_);
    });
  }

  // Gathers some of the rows, and adds each to the one that it came from.
  Pair Scatter(Pair x) {
    const int64_t rows = Sizes(x)[0];
    if (rows == 0) return x;
    const Pair digits = Input({random_.Between(0, 4)}, {4});
    const IndexedWindows windows = {.window_dims = OtherDims(Rank(x), {0}),
                                    .collapsed_dims = {0},
                                    .index_map = {0},
                                    .index_vector_dim = 1};
    return Both([&](Builder& b, int side) {
      Instruction* indices = b.Convert(digits[side], kS32);
      indices = b.Remainder(indices, b.Splat(indices->shape(), rows));
      DimVector row = x[side]->dims();
      row[0] = 1;
      Instruction* taken = b.Op(kGather, {x[side], indices}, GatherAttrs{windows, row});
      return b.Op(kScatter, {x[side], indices, taken}, ScatterAttrs{windows},
                  {b.Reducer(kAdd, type_)});
    });
  }

  // With ones on the diagonal, a small solve stays in whole numbers.
  Pair Solve(Pair x) {
    if (type_ != kF32 || Rank(x) != 2 || Bounds(x)[0] > 5) return Rearrange(x);
    const Pair a = Input({Sizes(x)[0], Sizes(x)[0]}, {Bounds(x)[0], Bounds(x)[0]});
    const TriangularSolveAttrs attrs{
        .left_side = true, .lower = random_.OneIn(2), .unit_diagonal = true};
    return Both(
        [&](Builder& b, int side) { return b.Op(kTriangularSolve, {a[side], x[side]}, attrs); });
  }

  // Adds the array to its reverse in each odd trip.
  Pair Loop(Pair x) {
    const DimVector dims = {random_.Below(Rank(x))};
    return Both([&](Builder& outer, int side) {
      const Shape array(type_, x[side]->dims());
      const Shape state = Shape::Tuple({Shape(kS32), array});
      Builder mirror = outer.NewComputation("mirror");
      Instruction* value = mirror.Parameter(array);
      mirror.Finish(mirror.Add(value, mirror.Reverse(value, dims)));
      Builder keep = outer.NewComputation("keep");
      keep.Finish(keep.Parameter(array));

      Builder b = outer.NewComputation("step");
      Instruction* before = b.Parameter(state);
      Instruction* trips = b.GetTupleElement(before, 0);
      value = b.GetTupleElement(before, 1);
      value = b.Op(kConditional, {b.And(trips, b.Scalar(kS32, 1)), value, value}, {},
                   {&keep.computation(), &mirror.computation()});
      b.Finish(b.Tuple({b.Subtract(trips, b.Scalar(kS32, 1)), value}));
      Builder test = outer.NewComputation("trips_left");
      test.Finish(test.Compare(Direction::kGt, test.GetTupleElement(test.Parameter(state), 0),
                               test.Scalar(kS32, 0)));
      Instruction* initial = outer.Tuple({digit_[side], x[side]});
      return outer.GetTupleElement(outer.While(&test.computation(), &b.computation(), initial), 1);
    });
  }

  Pair BatchNorm(Pair x) {
    const BatchNormAttrs attrs{0.5F, random_.Below(Rank(x))};
    return Both([&](Builder& b, int side) {
      // The offset keeps results away from zero, where a relative tolerance is too strict.
      Instruction* offset = b.Splat(Shape(kF32, {x[side]->dims()[attrs.feature_dim]}), 64);
      Instruction* scale = b.Splat(offset->shape(), 2);
      return b.Op(kBatchNormTraining, {b.Convert(x[side], kF32), scale, offset}, attrs);
    });
  }

  Random& random_;
  const ElementType type_;
  std::array<Builder, 2> builders_;
  const Pair digit_;  // An ordinary argument, so from 0 to 9.
};

}  // namespace

Generated GenerateDynamicChain(Random& random) {
  Generated generated;
  if (!DynamicChain(random, generated.module, generated.twin.emplace()).Build()) {
    generated.tolerance = {};
  }
  return generated;
}

}  // namespace hlojit::fuzz
