#include "hlojit/passes/lowering/dynamic_ops.h"

#include <algorithm>

#include "hlojit/hlo/reducers.h"
#include "hlojit/hlo/status.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

Sizes PickSizes(const Sizes& sizes, DimSpan dims) {
  Sizes picked;
  for (int64_t d : dims) picked.push_back(sizes[d]);
  return picked;
}

class Padder {
 public:
  Padder(Instruction& op, Builder& b, absl::Span<const Sizes> sizes)
      : op_(op), b_(b), sizes_(sizes) {}

  absl::StatusOr<SizedValue> Run() {
    if (op_.has(kElementwise)) return Keep(Common());
    switch (op_.opcode()) {
      case kMap:
      case kBitcastConvert:
        return Elementwise();
      case kGetDimensionSize:
        return SizedValue{Size(0, Dims()[0]).get(), {}};
      case kSetDimensionSize:
        return SetSize();
      case kBroadcast:
        return Broadcast();
      case kTranspose:
        return Keep(PickSizes(sizes_[0], Dims()));
      case kReshape:
        return Rearrange(ReshapedSizes());
      case kDynamicReshape:
        return Rearrange({op_.operands().begin() + 1, op_.operands().end()});
      case kConcatenate:
        return Concatenate();
      case kSlice:
        return Slice();
      case kPad:
        return Pad();
      case kReverse:
        return Reverse();
      case kDynamicSlice:
        return Keep(WholeDims(op_.dims()));
      case kDynamicUpdateSlice:
        return DynamicUpdateSlice();
      case kGather:
        return Gather();
      case kScatter:
        return Scatter();
      case kReduce:
        return Reduce();
      case kReduceWindow:
        return ReduceWindow();
      case kDot:
        return Dot();
      case kConvolution:
        return Convolution();
      case kSort:
        return Sort();
      default:
        return Unsupported();
    }
  }

 private:
  absl::Status Unsupported() const {
    return op_.Locate(Unimplemented(Name(op_.opcode()), " does not take a dynamic size here\n",
                                    "note: pad the operand to its bound, and mask the result"));
  }

  const DimVector& Dims() const { return op_.attrs<DimsAttrs>().dims; }
  const DimVector& Bounds(int i = 0) const { return op_.operand(i)->dims(); }
  Expr Constant(int64_t value) const { return {b_, b_.Scalar(ElementType::kS32, value)}; }
  Expr Size(int i, int64_t d) const {
    return sizes_[i][d] != nullptr ? Expr(b_, sizes_[i][d]) : Constant(Bounds(i)[d]);
  }
  bool IsDynamic(int i, DimSpan dims) const {
    return std::ranges::any_of(dims, [&](int64_t d) { return sizes_[i][d] != nullptr; });
  }

  // `value`, each of whose arrays has these sizes.
  SizedValue Sized(Instruction* value, const Sizes& sizes) const {
    SizedValue result{value, {}};
    for (size_t i = 0; i < op_.shape().Leaves().size(); ++i) {
      result.sizes.insert(result.sizes.end(), sizes.begin(), sizes.end());
    }
    return result;
  }
  SizedValue Keep(const Sizes& sizes) const { return Sized(&op_, sizes); }

  // The sizes that operands of the same dimensions share.
  Sizes Common() const {
    Sizes common = sizes_[0];
    for (const Sizes& sizes : sizes_) {
      for (size_t d = 0; d < std::min(common.size(), sizes.size()); ++d) {
        if (common[d] == nullptr) common[d] = sizes[d];
      }
    }
    return common;
  }

  // The first operand's sizes, where a slice of it spans the whole dimension.
  Sizes WholeDims(DimSpan slice) const {
    Sizes sizes = sizes_[0];
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (slice[d] != Bounds()[d]) sizes[d] = nullptr;
    }
    return sizes;
  }

  // Whether each element of an array lies within `sizes`, which are those of its `dims`.
  Expr Inside(DimSpan bounds, DimSpan dims, const Sizes& sizes) const {
    Expr inside(b_, b_.Splat(Shape(ElementType::kPred, bounds), 1));
    for (size_t i = 0; i < dims.size(); ++i) {
      if (sizes[i] == nullptr) continue;
      const Expr index(b_, b_.Iota(Shape(ElementType::kS32, bounds), dims[i]));
      inside = inside & (index < Expr(b_, sizes[i]).Broadcast(bounds));
    }
    return inside;
  }

  // Puts `filler` in operand i wherever it is not `inside`.
  void Mask(int i, Expr inside, Expr filler) {
    op_.set_operand(i, Select(inside, Expr(b_, op_.operand(i)), filler).get());
  }

  absl::StatusOr<SizedValue> Elementwise() const {
    Sizes sizes = Common();
    if (sizes.size() > op_.shape().rank() && sizes.back() != nullptr) return Unsupported();
    sizes.resize(op_.shape().rank());
    return Keep(sizes);
  }

  SizedValue SetSize() const {
    Sizes sizes = sizes_[0];
    const int64_t d = Dims()[0];
    sizes[d] = b_.Clamp(Constant(0).get(), op_.operand(1), Constant(Bounds()[d]).get());
    return {op_.operand(0), sizes};
  }

  SizedValue Broadcast() const {
    Sizes sizes(op_.shape().rank());
    for (size_t i = 0; i < Dims().size(); ++i) sizes[Dims()[i]] = sizes_[0][i];
    return Keep(sizes);
  }

  // A reshape maps runs of dimensions onto runs with as many elements. Where a run is dynamic, so
  // is the result dimension that is declared so, or else the first that is longer than one.
  Sizes ReshapedSizes() const {
    const DimVector& to = op_.dims();
    Sizes sizes(to.size());
    if (Product(to) == 0) return sizes;
    for (size_t i = 0, j = 0; j < to.size();) {
      const size_t first = j;
      DimVector run;
      int64_t made = to[j++];
      if (i < Bounds().size() && (made > 1 || Bounds()[i] == 1)) run.push_back(i++);
      while (Product(Pick(Bounds(), run)) != made) {
        if (Product(Pick(Bounds(), run)) < made) {
          run.push_back(i++);
        } else {
          made *= to[j++];
        }
      }
      if (!IsDynamic(0, run)) continue;
      size_t chosen = first;
      for (size_t d = first; d < j; ++d) {
        if (op_.shape().is_dynamic(d)) chosen = d;
      }
      Expr count = Constant(1);
      for (int64_t d : run) count = count * Size(0, d);
      const int64_t static_part = made / to[chosen];
      sizes[chosen] = (count / static_part).get();
    }
    return sizes;
  }

  // The elements within the operand's sizes, in row-major order, fill those within `sizes`.
  SizedValue Rearrange(const Sizes& sizes) const {
    const DimVector& to = op_.dims();
    const Shape shape(ElementType::kS32, to);
    Expr rank(b_, b_.Splat(shape, 0));
    for (size_t d = 0; d < to.size(); ++d) {
      const Expr size = sizes[d] != nullptr ? Expr(b_, sizes[d]).Broadcast(to) : to[d];
      rank = rank * size + Expr(b_, b_.Iota(shape, d));
    }
    Expr position = rank.Like(0);
    const DimVector strides = RowMajorStrides(Bounds());
    for (size_t d = strides.size(); d-- > 0;) {
      const Expr size = Size(0, d).Broadcast(to);
      position = position + rank % size * strides[d];
      rank = rank / size;
    }
    Sizes dynamic = sizes;
    for (size_t d = 0; d < to.size(); ++d) {
      if (op_.is(kDynamicReshape) && !op_.shape().is_dynamic(d)) dynamic[d] = nullptr;
    }
    return {b_.Convert(Take(b_, op_.operand(0), position.get()), op_.type()), dynamic};
  }

  // Each operand overwrites the padding of the one before it.
  SizedValue Concatenate() const {
    const int64_t d = Dims()[0];
    Sizes sizes = Common();
    if (sizes[d] == nullptr) return Keep(sizes);
    Instruction* result = Zeros(b_, op_.shape());
    Values starts(sizes.size(), Constant(0).get());
    for (int i = 0; i < op_.operand_count(); ++i) {
      result = b_.DynamicUpdateSlice(result, b_.Convert(op_.operand(i), op_.type()), starts);
      starts[d] = b_.Add(starts[d], Size(i, d).get());
    }
    sizes[d] = starts[d];
    return {result, sizes};
  }

  SizedValue Slice() const {
    Sizes sizes = WholeDims(op_.dims());
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (!op_.shape().is_dynamic(d)) continue;
      const auto [start, limit, stride] = op_.attrs<SliceAttrs>().dims[d];
      const Expr end = Op(kMinimum, Op(kMaximum, Size(0, d), start), limit);
      sizes[d] = ((end - start + (stride - 1)) / stride).get();
    }
    return Keep(sizes);
  }

  SizedValue Pad() {
    Sizes sizes = sizes_[0];
    const Expr filler = Expr(b_, op_.operand(1)).Convert(op_.operand(0)->type());
    Mask(0, Inside(Bounds(), Sequence(sizes.size()), sizes), filler.Broadcast(Bounds()));
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] == nullptr) continue;
      const auto [low, high, interior] = op_.attrs<PadAttrs>().dims[d];
      const Expr spread = Op(kMaximum, Size(0, d) * (interior + 1) - interior, 0);
      sizes[d] = Op(kMaximum, spread + (low + high), 0).get();
    }
    return Keep(sizes);
  }

  // Reversing puts the padding in front, so the result is shifted back.
  SizedValue Reverse() const {
    std::vector<PadDim> room(Bounds().size());
    Values starts(room.size(), Constant(0).get());
    for (int64_t d : Dims()) {
      room[d].high = Bounds()[d];
      starts[d] = (Bounds()[d] - Size(0, d)).get();
    }
    Instruction* reversed = b_.Reverse(b_.Convert(op_.operand(0), op_.type()), Dims());
    Instruction* padded = b_.Pad(reversed, b_.Scalar(op_.type(), 0), room);
    return {b_.DynamicSlice(padded, starts, Bounds()), sizes_[0]};
  }

  // What lies past the update's sizes keeps the old elements.
  SizedValue DynamicUpdateSlice() {
    const DimVector dims = Sequence(Bounds().size());
    if (IsDynamic(1, dims)) {
      const Expr old(b_, b_.DynamicSlice(op_.operand(0), op_.operands().subspan(2), Bounds(1)));
      Mask(1, Inside(Bounds(1), dims, sizes_[1]), old);
    }
    return Keep(sizes_[0]);
  }

  SizedValue Gather() const {
    const auto& [windows, slice_sizes] = op_.attrs<GatherAttrs>();
    const Sizes whole = WholeDims(slice_sizes);
    const DimVector spanned =
        OtherDims(whole.size(), windows.collapsed_dims, windows.operand_batching);
    const DimVector vectors = OtherDims(sizes_[1].size(), {windows.index_vector_dim});
    Sizes sizes(op_.shape().rank());
    const DimVector batch = OtherDims(sizes.size(), windows.window_dims);
    for (size_t i = 0; i < spanned.size(); ++i) sizes[windows.window_dims[i]] = whole[spanned[i]];
    for (size_t i = 0; i < batch.size(); ++i) sizes[batch[i]] = sizes_[1][vectors[i]];
    return Keep(sizes);
  }

  // An index of -1 drops its update.
  SizedValue Scatter() {
    const int i = op_.operand_count() / 2;
    op_.set_operand(i, b_.Convert(op_.operand(i), ElementType::kS64));
    Mask(i, Inside(Bounds(i), Sequence(sizes_[i].size()), sizes_[i]), -1);
    return Keep(sizes_[0]);
  }

  // The reducer, with one more value that says whether the others count.
  Computation* SkippingReducer() const {
    const Computation& reducer = *op_.callee();
    const size_t count = reducer.parameters().size() / 2;
    Builder b = b_.NewComputation(reducer.name());
    Values arguments;
    std::vector<Expr> counts;
    for (const Instruction* parameter : reducer.parameters()) {
      arguments.push_back(b.Parameter(parameter->shape()));
      if (arguments.size() % count == 0)
        counts.emplace_back(b, b.Parameter(Shape(ElementType::kPred)));
    }
    Values results = Elements(b, Apply(b, reducer, arguments));
    for (size_t k = 0; k < count; ++k) {
      const auto side = [&](size_t i) { return Expr(b, arguments[i]).Convert(results[k]->type()); };
      results[k] =
          Select(counts[1], Select(counts[0], Expr(b, results[k]), side(count + k)), side(k)).get();
    }
    results.push_back((counts[0] | counts[1]).get());
    return b.Finish(b.Tuple(results));
  }

  // A reduce or reduce-window that leaves out the elements that are not `inside`.
  Instruction* ReduceInside(Expr inside) {
    // A sum stays plain, and so is still widened.
    if (PlainBinaryOp(*op_.callee()) == kAdd) {
      Mask(0, inside, -0.0);
      return &op_;
    }
    Values operands(op_.operands().begin(), op_.operands().end());
    operands.insert(operands.begin() + op_.operand_count() / 2, inside.get());
    operands.push_back(b_.Scalar(ElementType::kPred, 1));
    return FromLeaves(
        b_, op_.shape(),
        Elements(b_, b_.Op(op_.opcode(), operands, op_.attrs(), {SkippingReducer()})));
  }

  SizedValue Reduce() {
    const Sizes sizes = Common();
    const bool skips = std::ranges::any_of(Dims(), [&](int64_t d) { return sizes[d] != nullptr; });
    return Sized(skips ? ReduceInside(Inside(Bounds(), Dims(), PickSizes(sizes, Dims()))) : &op_,
                 PickSizes(sizes, OtherDims(sizes.size(), Dims())));
  }

  // How many windows fit along a dimension of this size; null if it is static.
  Instruction* WindowCount(Instruction* size, const WindowDim& w) const {
    if (size == nullptr) return nullptr;
    const Expr spread = Op(kMaximum, (Expr(b_, size) - 1) * w.base_dilation + 1, 0);
    const Expr room = spread + (w.pad_low + w.pad_high - (w.size - 1) * w.window_dilation - 1);
    return Select(room < 0, 0, room / w.stride + 1).get();
  }

  SizedValue ReduceWindow() {
    Sizes sizes = Common();
    Instruction* result = ReduceInside(Inside(Bounds(), Sequence(sizes.size()), sizes));
    for (size_t d = 0; d < sizes.size(); ++d) {
      sizes[d] = WindowCount(sizes[d], op_.attrs<WindowAttrs>().window[d]);
    }
    return Sized(result, sizes);
  }

  // Both sides are masked, since zero times the other's padding could be NaN.
  SizedValue Dot() {
    const auto& dot = op_.attrs<DotAttrs>();
    const auto shared = [&](DimSpan lhs, DimSpan rhs) {
      Sizes sizes = PickSizes(sizes_[0], lhs);
      for (size_t i = 0; i < sizes.size(); ++i) {
        if (sizes[i] == nullptr) sizes[i] = sizes_[1][rhs[i]];
      }
      return sizes;
    };
    const Sizes contracted = shared(dot.lhs_contracting, dot.rhs_contracting);
    Mask(0, Inside(Bounds(0), dot.lhs_contracting, contracted), 0);
    Mask(1, Inside(Bounds(1), dot.rhs_contracting, contracted), 0);
    Sizes sizes = shared(dot.lhs_batch, dot.rhs_batch);
    for (int64_t d : OtherDims(Bounds(0).size(), dot.lhs_batch, dot.lhs_contracting)) {
      sizes.push_back(sizes_[0][d]);
    }
    for (int64_t d : OtherDims(Bounds(1).size(), dot.rhs_batch, dot.rhs_contracting)) {
      sizes.push_back(sizes_[1][d]);
    }
    return Keep(sizes);
  }

  absl::StatusOr<SizedValue> Convolution() {
    const auto& [window, dims, feature_groups, batch_groups] = op_.attrs<ConvolutionAttrs>();
    if (IsDynamic(1, Sequence(Bounds(1).size())) || IsDynamic(0, {dims.input_feature}) ||
        (batch_groups > 1 && IsDynamic(0, {dims.input_batch}))) {
      return Unsupported();
    }
    Mask(0, Inside(Bounds(), dims.input_spatial, PickSizes(sizes_[0], dims.input_spatial)), 0);
    Sizes sizes(op_.shape().rank());
    sizes[dims.output_batch] = sizes_[0][dims.input_batch];
    for (size_t i = 0; i < window.size(); ++i) {
      sizes[dims.output_spatial[i]] = WindowCount(sizes_[0][dims.input_spatial[i]], window[i]);
    }
    return Keep(sizes);
  }

  // One more key sends the padding to the end.
  SizedValue Sort() const {
    const Sizes sizes = Common();
    const int64_t d = op_.attrs<SortAttrs>().dims[0];
    if (sizes[d] == nullptr) return Keep(sizes);
    const Computation& comparator = *op_.callee();
    Builder b = b_.NewComputation(comparator.name());
    Values arguments;
    for (const Instruction* parameter : comparator.parameters()) {
      arguments.push_back(b.Parameter(parameter->shape()));
    }
    const Expr first_counts(b, b.Parameter(Shape(ElementType::kPred)));
    const Expr second_counts(b, b.Parameter(Shape(ElementType::kPred)));
    const Expr precedes(b, Apply(b, comparator, arguments));
    b.Finish((first_counts & (precedes | !second_counts)).get());
    Values operands(op_.operands().begin(), op_.operands().end());
    operands.push_back(Inside(Bounds(), {d}, {sizes[d]}).get());
    Instruction* sorted = b_.Op(kSort, operands, op_.attrs(), {&b.computation()});
    return Sized(FromLeaves(b_, op_.shape(), Elements(b_, sorted)), sizes);
  }

  Instruction& op_;
  Builder& b_;
  absl::Span<const Sizes> sizes_;
};

}  // namespace

absl::StatusOr<SizedValue> PadArrayOp(Instruction& op, Builder& b,
                                      absl::Span<const Sizes> operand_sizes) {
  return Padder(op, b, operand_sizes).Run();
}

}  // namespace hlojit::lowering
