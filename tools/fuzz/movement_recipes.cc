#include <algorithm>
#include <vector>

#include "hlojit/tools/fuzz/recipes.h"

namespace hlojit::fuzz {
namespace {

using enum Opcode;

// A size of at most `whole`: often all of it, or one row.
int64_t PartOf(Random& random, int64_t whole) {
  if (whole == 0 || random.OneIn(60)) return 0;
  return random.Of<int64_t>({whole, whole, 1, random.Between(1, whole)});
}

DimVector PartsOf(Random& random, DimSpan dims) {
  DimVector parts;
  for (int64_t size : dims) parts.push_back(PartOf(random, size));
  return parts;
}

std::vector<Instruction*> Starts(Scope& s, DimSpan dims, DimSpan sizes) {
  std::vector<Instruction*> starts;
  for (size_t d = 0; d < dims.size(); ++d) starts.push_back(s.Indices({}, dims[d] - sizes[d]));
  return starts;
}

// What gather and scatter have in common.
struct Windows {
  IndexedWindows attrs;
  DimVector sizes;  // Of one window, in each dimension of the operand.
  DimVector dims;   // Of the array of all windows.
  Instruction* indices = nullptr;
};

// Decides each operand dimension's part in `w`, and returns the window's own dimensions.
DimVector ChooseRoles(Random& random, const Shape& operand, Windows& w) {
  DimVector window;
  for (int64_t d = 0; d < operand.rank(); ++d) {
    const bool can_drop = operand.dim(d) > 0;
    if (can_drop && random.OneIn(8)) {
      w.attrs.operand_batching.push_back(d);
      w.sizes.push_back(1);
    } else if (can_drop && random.OneIn(2)) {
      w.attrs.collapsed_dims.push_back(d);
      w.sizes.push_back(1);
    } else {
      w.sizes.push_back(window.emplace_back(PartOf(random, operand.dim(d))));
    }
  }
  const DimVector indexable = OtherDims(operand.rank(), w.attrs.operand_batching);
  const int64_t limit = std::ssize(indexable);
  w.attrs.index_map =
      Pick(indexable, random.Distinct(random.Between(std::min<int64_t>(limit, 1), limit), limit));
  return window;
}

// Indices that count along one dimension, as those of `x[arange(a, b, step)]` do.
Instruction* CountingIndices(Scope& s, DimSpan dims) {
  Random& random = s.random();
  Builder& b = s.builder();
  const Shape shape(random.Of({ElementType::kS32, ElementType::kS64, ElementType::kS8}), dims);
  Instruction* count = b.Iota(shape, random.Below(shape.rank()));
  Instruction* indices =
      b.Add(b.Multiply(count, random.Of({1, 1, 1, 2, 0, -1})), random.Of({0, 0, 1, -2}));
  return random.OneIn(2)
             ? indices
             : b.Select(b.Compare(Direction::kLt, indices, 0), b.Add(indices, 4), indices);
}

// The indices are null if the windows would be too many.
Windows ChooseWindows(Scope& s, const Shape& operand) {
  Random& random = s.random();
  Windows w;
  const DimVector window = ChooseRoles(random, operand, w);
  w.dims = Pick(operand.dims(), w.attrs.operand_batching);
  for (int64_t extra = random.Of({0, 1, 1, 1, 2}); extra > 0; --extra) {
    w.dims.push_back(random.OneIn(2) ? s.Size() : random.Between(1, 5));
  }
  if (std::max<int64_t>(Product(window), 1) * Product(w.dims) > s.max_elements()) return w;

  DimVector indices = w.dims;
  const int64_t batch_rank = std::ssize(w.dims);
  const int64_t vector_dim = random.OneIn(2) ? batch_rank : random.Between(0, batch_rank);
  const int64_t length = std::ssize(w.attrs.index_map);
  if (vector_dim < batch_rank || length != 1 || random.OneIn(2)) {
    indices.insert(indices.begin() + vector_dim, length);
  }
  w.attrs.index_vector_dim = vector_dim;
  for (int64_t d = 0; d < w.attrs.operand_batching.size(); ++d) {
    w.attrs.indices_batching.push_back(d < vector_dim ? d : d + 1);
  }
  w.indices = !indices.empty() && random.OneIn(4)
                  ? CountingIndices(s, indices)
                  : s.Indices(indices, length > 0 ? operand.dim(w.attrs.index_map[0]) : 0);

  w.attrs.window_dims = random.Ascending(std::ssize(window), batch_rank + std::ssize(window));
  for (size_t i = 0; i < window.size(); ++i) {
    w.dims.insert(w.dims.begin() + w.attrs.window_dims[i], window[i]);
  }
  return w;
}

// Either `x` or `y`, by a conditional.
Instruction* BranchBetween(Builder& b, Instruction* x, Instruction* y) {
  Builder keep = b.NewComputation("keep");
  keep.Finish(keep.Parameter(x->shape()));
  Instruction* differ = b.Compare(Direction::kNe, x, y);
  return b.Conditional(differ, &keep.computation(), x, &keep.computation(), y);
}

// Updates apply in order, so the combiner need be neither associative nor commutative.
Computation* Combiner(Scope& s, InstructionSpan arrays) {
  Builder b = s.builder().NewComputation("combine");
  for (int copy = 0; copy < 2; ++copy) {
    for (const Instruction* array : arrays) b.Parameter(Shape(array->type()));
  }
  std::vector<Instruction*> results;
  for (int64_t i = 0; i < arrays.size(); ++i) {
    Instruction* old = b.computation().parameter(i);
    Instruction* update = b.computation().parameter(std::ssize(arrays) + i);
    const Opcode opcode = IsComplex(old->type()) || old->type() == ElementType::kPred
                              ? kAdd
                              : s.random().Of({kAdd, kAdd, kMultiply, kMaximum, kSubtract});
    Instruction* result = s.random().OneIn(3) ? update : b.Op(opcode, {old, update});
    results.push_back(s.random().OneIn(8) ? BranchBetween(b, result, old) : result);
  }
  return b.Finish(results.size() == 1 ? results[0] : b.Tuple(results));
}

// `x` with a few slices along one dimension overwritten, or added to.
Instruction* UpdateRowsOf(Scope& s, Instruction* x) {
  Random& random = s.random();
  Builder& b = s.builder();
  const int64_t rank = x->shape().rank();
  const int64_t along = random.Below(rank);
  DimVector sizes = x->dims();
  sizes[along] = 1;
  if (random.OneIn(2) || x->type() == ElementType::kPred) {
    return b.DynamicUpdateSlice(x, s.Shaped(x->shape().WithDims(sizes)),
                                Starts(s, x->dims(), sizes));
  }
  sizes[along] = random.Between(1, 4);
  const IndexedWindows windows = {.window_dims = OtherDims(rank, {along}),
                                  .collapsed_dims = {along},
                                  .index_map = {along},
                                  .index_vector_dim = 1};
  // Few different indices, so that updates meet.
  return b.Scatter(x, s.Indices({sizes[along]}, 2), s.Shaped(x->shape().WithDims(sizes)), {windows},
                   b.Reducer(kAdd, x->type()));
}

bool HasRows(const Instruction& x) { return x.shape().rank() > 0 && x.shape().element_count() > 0; }

}  // namespace

Instruction* AddBroadcast(Scope& s) {
  Random& random = s.random();
  Instruction* x = s.Any();
  DimVector dims = s.Dims(x->shape().rank() + random.Of({1, 1, 2}));
  const DimVector mapping = random.OneIn(5) ? random.Distinct(x->shape().rank(), std::ssize(dims))
                                            : random.Ascending(x->shape().rank(), std::ssize(dims));
  for (int64_t d = 0; d < mapping.size(); ++d) dims[mapping[d]] = x->shape().dim(d);
  return s.builder().Broadcast(x, dims, mapping);
}

Instruction* AddConcatenate(Scope& s) {
  Random& random = s.random();
  Instruction* x = s.Any(1);
  const int64_t along = random.Below(x->shape().rank());
  std::vector<Instruction*> parts = {x};
  for (int64_t more = random.Of({0, 1, 1, 1, 2, 3, 9}); more > 0; --more) {
    DimVector dims = x->dims();
    dims[along] = PartOf(random, dims[along]);
    Instruction* part = s.Shaped(x->shape().WithDims(dims));
    parts.insert(parts.begin() + random.Between(0, std::ssize(parts)), part);
  }
  return s.builder().Concatenate(parts, along);
}

Instruction* AddDynamicSlice(Scope& s) {
  Instruction* x = s.Any(1);
  const DimVector sizes = PartsOf(s.random(), x->dims());
  return s.builder().DynamicSlice(x, Starts(s, x->dims(), sizes), sizes);
}

Instruction* UpdateSliceOf(Scope& s, Instruction* x) {
  const DimVector sizes = PartsOf(s.random(), x->dims());
  const std::vector<Instruction*> starts = Starts(s, x->dims(), sizes);
  Builder& b = s.builder();
  Instruction* update = nullptr;
  if (s.random().OneIn(2)) {
    update = s.Shaped(x->shape().WithDims(sizes));
  } else {
    // The update comes from the array that it overwrites: from the same place, or from another.
    update = b.DynamicSlice(x, s.random().OneIn(2) ? starts : Starts(s, x->dims(), sizes), sizes);
    if (s.random().OneIn(4)) update = b.Reverse(update, Sequence(x->shape().rank()));
    update = b.Convert(ElementwiseOn(s, update), x->type());
  }
  Instruction* updated = b.DynamicUpdateSlice(x, update, starts);
  // A part of the old array, which is still wanted after the update.
  if (s.random().OneIn(4)) s.Offer(b.DynamicSlice(x, starts, sizes));
  return updated;
}

Instruction* ScatterInto(Scope& s, Instruction* x) {
  const Windows w = ChooseWindows(s, x->shape());
  if (w.indices == nullptr) return x;
  std::vector<Instruction*> arrays = {x};
  if (s.random().OneIn(6)) arrays.push_back(s.Shaped(x->shape().WithType(s.Type())));
  std::vector<Instruction*> operands = arrays;
  operands.push_back(w.indices);
  for (const Instruction* array : arrays) {
    operands.push_back(s.Shaped(Shape(array->type(), w.dims)));
  }
  Builder& b = s.builder();
  Instruction* scatter = b.Op(kScatter, operands, ScatterAttrs{w.attrs}, {Combiner(s, arrays)});
  if (arrays.size() == 1) return scatter;
  s.Offer(b.GetTupleElement(scatter, 1));
  return b.GetTupleElement(scatter, 0);
}

Instruction* GuardedUpdateOf(Scope& s, Instruction* x) {
  if (!HasRows(*x)) return x;
  Random& random = s.random();
  Instruction* sides[] = {x, x};
  for (int64_t count = random.Between(1, 3); count > 0; --count) {
    Instruction*& side = sides[random.Below(2)];
    side = random.Of({UpdateRowsOf, UpdateRowsOf, UpdateSliceOf, ScatterInto})(s, side);
  }
  const Shape predicate(ElementType::kPred, random.OneIn(2) ? x->dims() : DimVector());
  return s.builder().Select(s.Shaped(predicate), sides[0], sides[1]);
}

Instruction* PlusSparseTerms(Scope& s, Instruction* x) {
  if (!HasRows(*x)) return x;
  Builder& b = s.builder();
  for (int64_t count = s.random().Between(1, 3); count > 0; --count) {
    x = b.Add(x, UpdateRowsOf(s, b.Splat(x->shape(), 0)));
  }
  return x;
}

Instruction* AddUpdate(Scope& s) {
  Instruction* x = s.Any(1);
  if (HasRows(*x) && s.random().OneIn(8)) {
    return PlusSparseTerms(s, UpdateRowsOf(s, s.builder().Splat(x->shape(), 0)));
  }
  return s.random().Of({UpdateSliceOf, UpdateSliceOf, ScatterInto, ScatterInto, GuardedUpdateOf})(
      s, x);
}

Instruction* AddGather(Scope& s) {
  Instruction* x = s.Any(1);
  const Windows w = ChooseWindows(s, x->shape());
  if (w.indices == nullptr) return nullptr;
  return s.builder().Op(kGather, {x, w.indices}, GatherAttrs{w.attrs, w.sizes});
}

Instruction* AddPad(Scope& s) {
  Random& random = s.random();
  Instruction* x = s.Any(1);
  std::vector<PadDim> padding;
  for (int64_t size : x->dims()) {
    PadDim& pad = padding.emplace_back();
    if (random.OneIn(3)) continue;
    pad.interior = random.Of({0, 0, 0, 1, 2});
    pad.low = random.Between(-std::min<int64_t>(size, 3), random.OneIn(6) ? 17 : 3);
    pad.high = random.Between(-std::min<int64_t>(size + pad.low, 3), 3);
  }
  return s.builder().Pad(x, s.Shaped(Shape(x->type())), padding);
}

Instruction* AddReshape(Scope& s) {
  Random& random = s.random();
  Instruction* x = s.Any();
  // Splits sizes into factors, perhaps reorders them, and then merges neighbours.
  DimVector factors;
  for (int64_t size : x->dims()) {
    const int64_t factor = random.Of({1, 2, 2, 3, 4, 5, 8});
    const bool splits = size % factor == 0;
    if (splits) factors.push_back(size / factor);
    factors.push_back(splits ? factor : size);
  }
  if (random.OneIn(4)) factors = Pick(factors, random.Permutation(std::ssize(factors)));
  DimVector dims;
  for (int64_t factor : factors) {
    if (dims.empty() || random.OneIn(2)) dims.push_back(1);
    dims.back() *= factor;
  }
  if (!random.OneIn(10)) return s.builder().Reshape(x, dims);
  Shape laid_out = x->shape().WithDims(dims);
  laid_out.set_layout(random.Permutation(laid_out.rank()));
  return s.builder().OpWithShape(kBitcast, laid_out, {x});
}

Instruction* AddReverse(Scope& s) {
  Instruction* x = s.Any(1);
  const int64_t rank = x->shape().rank();
  return s.builder().Reverse(x, s.random().Distinct(s.random().Between(1, rank), rank));
}

Instruction* AddSlice(Scope& s) {
  Random& random = s.random();
  Instruction* x = s.Any(1);
  std::vector<SliceDim> ranges;
  for (int64_t size : x->dims()) {
    const int64_t length = PartOf(random, size);
    const int64_t start = random.Between(0, size - length);
    ranges.push_back({start, start + length, random.Of({1, 1, 1, 1, 2, 3})});
  }
  return s.builder().Slice(x, ranges);
}

Instruction* AddTranspose(Scope& s) {
  Instruction* x = s.Any(2);
  return s.builder().Transpose(x, s.random().Permutation(x->shape().rank()));
}

}  // namespace hlojit::fuzz
