// dot and convolution, on small integers so that their sums are exact.

#include <algorithm>
#include <cmath>
#include <utility>

#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using enum ElementType;

// The evaluator multiplies and adds far faster than it runs an elementwise op.
constexpr double kStepsPerProduct = 0.05;

ElementType ResultType(Random& random, ElementType type) {
  if (IsComplex(type) || random.OneIn(2)) return type;
  if (IsFloat(type)) return BitWidth(type) < 32 || !random.OneIn(4) ? kF32 : kF64;
  return BitWidth(type) < 32 ? kS32 : type;
}

// Null if the product is too much work.
Instruction* SumOfProducts(Scope& s, Opcode opcode, Instruction* lhs, Instruction* rhs, Attrs attrs,
                           int64_t depth) {
  Builder& b = s.builder();
  const double terms = static_cast<double>(depth) + 1;
  lhs = s.SmallIntegers(lhs, std::sqrt(kExactSum / terms));
  rhs = s.SmallIntegers(rhs, std::sqrt(kExactSum / terms));
  Instruction* product = b.Op(opcode, {lhs, rhs}, std::move(attrs));
  product->set_shape(product->shape().WithType(ResultType(s.random(), lhs->type())));
  if (!IsAffordable(s, kStepsPerProduct * terms * product->shape().element_count())) return nullptr;
  if (!IsFloat(ComponentType(product->type()))) return product;
  // The sign of a zero sum is not fixed.
  Instruction* result = b.Add(product, b.Splat(product->shape(), 0));
  s.SetBound(result, terms * (s.Bound(lhs) + 1) * (s.Bound(rhs) + 1));
  return result;
}

// Most often the usual order.
DimVector Order(Random& random, int64_t rank) {
  return random.OneIn(2) ? Sequence(rank) : random.Permutation(rank);
}

// The dimensions of an array in which dimension positions[i] has size sizes[i].
DimVector Place(DimSpan sizes, DimSpan positions) {
  DimVector dims(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) dims[positions[i]] = sizes[i];
  return dims;
}

DimVector Part(DimSpan values, int64_t first, int64_t count) {
  const DimSpan part = values.subspan(first, count);
  return {part.begin(), part.end()};
}

// A divisor of `size`, or 1.
int64_t Groups(Random& random, int64_t size) {
  const int64_t groups = random.Of<int64_t>({2, 3, size});
  return groups > 0 && size % groups == 0 ? groups : 1;
}

// The palette's shapes seldom have room for the patterns below.
bool WantsPattern(Scope& s) { return s.max_elements() >= 1000 && s.random().OneIn(3); }

ElementType LibraryType(Random& random) { return random.Of({kF32, kF32, kF64, kBF16}); }

// x @ (convert(w) * scale), with a few panels of columns.
Instruction* AddQuantizedDot(Scope& s) {
  Random& random = s.random();
  Builder& b = s.builder();
  const ElementType type = LibraryType(random);
  const int64_t rows = random.Of({1, 1, 2, 7, 14});
  const DimVector dims = {rows == 1 ? 45 : random.Between(9, 45), random.Of({193, 250, 256})};
  Instruction* codes = b.And(s.Shaped(Shape(kS8, dims)), 7);
  Instruction* scales = s.SmallIntegers(s.Shaped(Shape(type, {dims[1]})), 7);
  Instruction* weights = b.Multiply(b.Convert(codes, type), b.Broadcast(scales, dims, {1}));
  s.SetBound(weights, 7 * 7);
  if (type == kF32 && random.OneIn(3)) weights = codes;  // Then the dot itself converts them.
  return SumOfProducts(s, Opcode::kDot, s.Shaped(Shape(type, {rows, dims[0]})), weights,
                       DotAttrs{.lhs_contracting = {1}, .rhs_contracting = {0}}, dims[0]);
}

// A tensor of a quantum circuit's kind, whose many axes are all short.
Instruction* AddDotOfManyAxes(Scope& s) {
  Random& random = s.random();
  const ElementType type = LibraryType(random);
  const int64_t left = random.Between(8, 10);
  const int64_t right = random.Between(6, 9);
  const int64_t contracted = random.Between(3, 5);
  return SumOfProducts(s, Opcode::kDot, s.Shaped(Shape(type, DimVector(left, 2))),
                       s.Shaped(Shape(type, DimVector(right, 2))),
                       DotAttrs{.lhs_contracting = Part(random.Permutation(left), 0, contracted),
                                .rhs_contracting = Part(random.Permutation(right), 0, contracted)},
                       int64_t{1} << contracted);
}

// Small matrices, one after the other or side by side.
Instruction* AddBatchedDot(Scope& s) {
  Random& random = s.random();
  const ElementType type = LibraryType(random);
  const int64_t batch = random.Between(2, 12);
  const int64_t depth = random.Between(6, 10);
  const DimVector order = random.OneIn(3) ? DimVector{2, 0, 1} : Sequence(3);
  Instruction* lhs = s.Shaped(Shape(type, Place({batch, random.Between(6, 13), depth}, order)));
  Instruction* rhs = s.Shaped(Shape(type, Place({batch, depth, random.Of({7, 16})}, order)));
  return SumOfProducts(s, Opcode::kDot, lhs, rhs,
                       DotAttrs{{order[0]}, {order[2]}, {order[0]}, {order[1]}}, depth);
}

// An input with features enough, and lines long enough, for each way to vectorize.
Instruction* RoomyInput(Scope& s, DimSpan order) {
  Random& random = s.random();
  DimVector sizes = {random.Between(1, 2)};
  if (order.size() == 4) sizes.push_back(random.Between(2, 9));
  sizes.insert(sizes.end(), {random.Of({16, 23, 40}), random.Of({2, 9, 16})});
  return s.Shaped(Shape(LibraryType(random), Place(sizes, order)));
}

}  // namespace

Instruction* AddDot(Scope& s) {
  Random& random = s.random();
  if (WantsPattern(s)) {
    return random.Of<Recipe>({AddQuantizedDot, AddDotOfManyAxes, AddBatchedDot})(s);
  }
  Instruction* lhs = s.Any(random.Of({1, 2, 2}));
  const int64_t rank = lhs->shape().rank();
  const int64_t contracted = std::min<int64_t>(rank, random.Of({0, 1, 1, 1, 1, 1, 1, 2}));
  const int64_t batched = std::min<int64_t>(rank - contracted, random.Of({0, 0, 0, 1, 1, 2}));
  const DimVector left = Order(random, rank);
  DotAttrs attrs;
  attrs.lhs_batch = Part(left, 0, batched);
  attrs.lhs_contracting = Part(left, rank - contracted, contracted);

  DimVector sizes = Pick(lhs->dims(), attrs.lhs_batch);
  for (int64_t d : attrs.lhs_contracting) sizes.push_back(lhs->shape().dim(d));
  for (int64_t free = random.Of({0, 1, 1, 1, 2}); free > 0; --free) sizes.push_back(s.Size());
  if (Product(sizes) > 2 * s.max_elements()) return nullptr;
  const DimVector right = Order(random, std::ssize(sizes));
  attrs.rhs_batch = Part(right, 0, batched);
  attrs.rhs_contracting = Part(right, batched, contracted);
  Instruction* rhs = s.Shaped(Shape(lhs->type(), Place(sizes, right)));
  return SumOfProducts(s, Opcode::kDot, lhs, rhs, attrs,
                       Product(Pick(lhs->dims(), attrs.lhs_contracting)));
}

Instruction* AddConvolution(Scope& s) {
  Random& random = s.random();
  const bool is_roomy = WantsPattern(s);
  // Each order is as in `b01f_01io->b01f`.
  DimVector in = Order(random, random.Of({3, 4}));
  Instruction* input = is_roomy ? RoomyInput(s, in) : s.Any(random.Of({2, 3, 3, 4, 4}));
  // Zero is NaN in this type, and whether padding is multiplied is not fixed.
  if (input->type() == kF8E8M0FNU) return nullptr;
  const int64_t rank = input->shape().rank();
  const int64_t spatial = rank - 2;
  if (!is_roomy) in = Order(random, rank);
  const DimVector kernel = Order(random, rank);
  const DimVector out = Order(random, rank);
  ConvolutionAttrs attrs;
  attrs.dims = {in[0],           in.back(),     Part(in, 1, spatial),
                kernel[spatial], kernel.back(), Part(kernel, 0, spatial),
                out[0],          out.back(),    Part(out, 1, spatial)};
  const int64_t features = input->shape().dim(in.back());
  if (random.OneIn(4)) {
    attrs.feature_groups = Groups(random, features);
  } else if (random.OneIn(6)) {
    attrs.batch_groups = Groups(random, input->shape().dim(in[0]));
  }
  DimVector sizes;
  for (int64_t d : attrs.dims.input_spatial) {
    WindowDim& w = attrs.window.emplace_back(RandomWindowDim(random, input->shape().dim(d)));
    w.reversed = random.OneIn(6);
    if (random.OneIn(8)) {  // Transposed, with more taps and more phases.
      w.base_dilation = random.Between(2, 5);
      w.size = random.Between(1, 9);
      w.pad_low += w.size / 2;
    }
    sizes.push_back(w.size);
  }
  const int64_t taps = Product(sizes);
  if (!IsAffordable(s, 1.0 * taps * input->shape().element_count())) return nullptr;
  sizes.push_back(features / attrs.feature_groups);
  const int64_t depth = Product(sizes);
  const int64_t groups = attrs.feature_groups * attrs.batch_groups;
  sizes.push_back(groups * (groups > 1 || is_roomy ? random.Of({1, 1, 2, 5}) : s.Size()));
  if (Product(sizes) > 2 * s.max_elements()) return nullptr;
  Instruction* weights = s.Shaped(Shape(input->type(), Place(sizes, kernel)));
  return SumOfProducts(s, Opcode::kConvolution, input, weights, attrs, depth);
}

}  // namespace hlojit::fuzz
