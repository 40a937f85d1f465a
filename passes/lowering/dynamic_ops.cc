// What each array op does with run-time sizes. Those with windows are in dynamic_windows.cc.
#include <algorithm>
#include <cmath>

#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/match.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/sized_op.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

class Padder : SizedOp {
 public:
  using SizedOp::SizedOp;

  absl::StatusOr<SizedValue> Run() {
    if (op_.has(kElementwise)) return Elementwise();
    switch (op_.opcode()) {
      case kMap:
        return Elementwise();
      case kBitcastConvert:
        return AlongLast(Bounds().size() > op_.dims().size() ? 1 : 0);
      case kFft:
        return AlongLast(std::ssize(op_.attrs<FftAttrs>().lengths));
      case kGetDimensionSize:
        return SizedValue{Size(0, Dims()[0]).get(), {}};
      case kSetDimensionSize:
        return SetSize();
      case kBroadcast:
        return Broadcast();
      case kTranspose:
        return Keep(PickSizes(sizes_[0], Dims()));
      case kReshape:
        return Bounds() == op_.dims() ? Keep(sizes_[0]) : Rearrange(ReshapedSizes());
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
      case kDot:
        return Dot();
      case kConvolution:
      case kReduceWindow:
      case kSelectAndScatter:
        return PadWindowOp(op_, b_, sizes_);
      case kSort:
        return Sort();
      case kTopK:
        return TopK();
      case kCholesky:
        return Keep(EmbedInIdentity());
      case kTriangularSolve:
        return TriangularSolve();
      case kCustomCall:
        return CustomCall();
      default:
        return Unsupported();
    }
  }

 private:
  const DimVector& Dims() const { return op_.attrs<DimsAttrs>().dims; }

  // The first operand's sizes, where a slice of it spans the whole dimension.
  Sizes WholeDims(DimSpan slice) const {
    Sizes sizes = sizes_[0];
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (slice[d] != Bounds()[d]) sizes[d] = nullptr;
    }
    return sizes;
  }

  // Where dynamic sizes differ, an operand of size 1 is repeated; of the others, the smallest wins.
  SizedValue Elementwise() {
    Sizes result(op_.shape().rank());
    for (size_t d = 0; d < result.size(); ++d) {
      const auto size_of = [&](int i) { return sizes_[i].empty() ? nullptr : sizes_[i][d]; };
      bool differ = false;
      for (int i = 0; i < op_.operand_count(); ++i) {
        if (size_of(i) == nullptr || size_of(i) == result[d]) continue;
        if (result[d] == nullptr) {
          result[d] = size_of(i);
          continue;
        }
        const Expr x(b_, result[d]), y(b_, size_of(i));
        result[d] = Select(x == 1, y, Select(y == 1, x, Op(kMinimum, x, y))).get();
        differ = true;
      }
      for (int i = 0; differ && op_.dims()[d] > 1 && i < op_.operand_count(); ++i) {
        if (size_of(i) == nullptr) continue;
        const DimVector others = OtherDims(std::ssize(result), {static_cast<int64_t>(d)});
        const Expr first(b_, b_.SliceInDim(op_.operand(i), d, 0, 1));
        Mask(i, (Size(i, d) != 1).Broadcast(op_.dims()),
             first.Reshape(Pick(op_.dims(), others)).Broadcast(op_.dims(), others));
      }
    }
    return Keep(result);
  }

  // An op that works on the last `count` dimensions as wholes, and on each place of the others.
  absl::StatusOr<SizedValue> AlongLast(int64_t count) const {
    const int64_t rank = std::ssize(Bounds());
    if (IsDynamic(0, DimSpan(Sequence(rank)).last(count))) return Unsupported();
    Sizes sizes = sizes_[0];
    sizes.resize(op_.shape().rank());
    return Keep(sizes);
  }

  // Null if `size` is a constant that fills the bound.
  Instruction* WithinBound(Instruction* size, int64_t bound) const {
    if (size->literal() != nullptr && size->literal()->Number(0) >= bound) return nullptr;
    // The same instruction for one size, so that operands which share it are seen to.
    for (const Use& use : size->uses()) {
      if (Match(*use.user, m::Clamp(m::Splat(0), m::Any(), m::Splat(bound))) && use.index == 1) {
        return use.user;
      }
    }
    return b_.Clamp(Constant(0).get(), size, Constant(bound).get());
  }

  SizedValue SetSize() const {
    Sizes sizes = sizes_[0];
    sizes[Dims()[0]] = WithinBound(op_.operand(1), Bounds()[Dims()[0]]);
    return {op_.operand(0), sizes};
  }

  absl::StatusOr<SizedValue> CustomCall() const {
    const absl::string_view target = op_.attrs<CustomCallAttrs>().target;
    if (target == kSliceToDynamicTarget) return SliceToDynamic();
    if (target == kPadToStaticTarget) return PadToStatic();
    return IsSizeTarget(target) ? PadWindowOp(op_, b_, sizes_) : Unsupported();
  }

  static Shape ArrayAndSizes(const Shape& array) {
    std::vector<Shape> members(array.rank() + 1, Shape(ElementType::kS32));
    members[0] = array;
    return Shape::Tuple(std::move(members));
  }

  absl::StatusOr<SizedValue> SliceToDynamic() const {
    if (!op_.shape().is_array() ||
        b_.Tuple(op_.operands())->shape() != ArrayAndSizes(op_.shape())) {
      return InvalidArgument(
          kSliceToDynamicTarget,
          " takes an array of its result's shape, and an s32[] for each dimension");
    }
    Sizes sizes(op_.shape().rank());
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      if (op_.shape().is_dynamic(d)) sizes[d] = WithinBound(op_.operand(d + 1), Bounds()[d]);
    }
    return SizedValue{op_.operand(0), sizes};
  }

  absl::StatusOr<SizedValue> PadToStatic() const {
    if (op_.operand_count() != 1 || !op_.operand(0)->shape().is_array() ||
        op_.shape() != ArrayAndSizes(op_.operand(0)->shape())) {
      return InvalidArgument(kPadToStaticTarget,
                             " takes an array, and gives it with an s32[] for each dimension");
    }
    Values members = {op_.operand(0)};
    for (int64_t d = 0; d < std::ssize(Bounds()); ++d) members.push_back(Size(0, d).get());
    return SizedValue{b_.Tuple(members), Sizes(Bounds().size())};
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
      while (chosen + 1 < j && to[chosen] == 1) ++chosen;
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
  SizedValue Rearrange(Sizes sizes) const {
    const DimVector& to = op_.dims();
    for (size_t d = 0; op_.is(kDynamicReshape) && d < to.size(); ++d) {
      sizes[d] = op_.shape().is_dynamic(d) ? WithinBound(sizes[d], to[d]) : nullptr;
    }
    const auto is_prefix = [](const Sizes& of) {
      return of.empty() || std::count(of.begin() + 1, of.end(), nullptr) == std::ssize(of) - 1;
    };
    if (is_prefix(sizes) && is_prefix(sizes_[0])) {
      return {b_.Convert(b_.Reshape(op_.operand(0), to), op_.type()), sizes};
    }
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
    return {b_.Convert(Take(b_, op_.operand(0), position.get()), op_.type()), sizes};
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
    Mask(0, Inside(Bounds(), sizes), filler.Broadcast(Bounds()));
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
    Sizes of_indices = sizes_[1];
    for (size_t i = 0; i < windows.operand_batching.size(); ++i) {
      Instruction*& size = of_indices[windows.indices_batching[i]];
      size = Smaller(size, sizes_[0][windows.operand_batching[i]]);
    }
    for (size_t i = 0; i < batch.size(); ++i) sizes[batch[i]] = of_indices[vectors[i]];
    return Keep(sizes);
  }

  SizedValue Scatter() {
    const IndexedWindows& windows = op_.attrs<ScatterAttrs>().windows;
    const int count = op_.operand_count() / 2;
    Sizes sizes = sizes_[0];
    Sizes updates = sizes_.back();
    for (int i = 1; i < count; ++i) {
      for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = Smaller(sizes[d], sizes_[i][d]);
      for (size_t d = 0; d < updates.size(); ++d) {
        updates[d] = Smaller(updates[d], sizes_[count + i][d]);
      }
    }
    // An index of -1 drops its whole window.
    const DimVector vectors = OtherDims(std::ssize(Bounds(count)), {windows.index_vector_dim});
    Sizes batch = PickSizes(updates, OtherDims(std::ssize(updates), windows.window_dims));
    for (size_t i = 0; i < batch.size(); ++i)
      batch[i] = Smaller(batch[i], sizes_[count][vectors[i]]);
    op_.set_operand(count, b_.Convert(op_.operand(count), ElementType::kS64));
    Mask(count, Inside(Bounds(count), vectors, batch), -1);

    // A window's padding does no harm where it falls on the operand's.
    Sizes window = PickSizes(updates, windows.window_dims);
    const DimVector spanned =
        OtherDims(std::ssize(sizes), windows.collapsed_dims, windows.operand_batching);
    for (size_t i = 0; i < window.size(); ++i) {
      if (window[i] == sizes[spanned[i]]) window[i] = nullptr;
    }
    if (std::ranges::count(window, nullptr) == std::ssize(window)) return Keep(sizes);
    Values operands(op_.operands().begin(), op_.operands().end());
    operands.insert(operands.begin() + count, b_.Splat(Shape(ElementType::kPred, Bounds()), 1));
    operands.push_back(Inside(Bounds(2 * count), windows.window_dims, window).get());
    Instruction* scattered = b_.Op(kScatter, operands, op_.attrs(), {SkippingReducer()});
    return Sized(FromLeaves(b_, op_.shape(), Elements(b_, scattered)), sizes);
  }

  SizedValue Reduce() {
    const Sizes sizes = Common();
    const bool skips = std::ranges::any_of(Dims(), [&](int64_t d) { return sizes[d] != nullptr; });
    return Sized(skips ? ReduceInside(Inside(Bounds(), Dims(), PickSizes(sizes, Dims()))) : &op_,
                 PickSizes(sizes, OtherDims(sizes.size(), Dims())));
  }

  // Both sides are masked, since zero times the other's padding could be NaN.
  SizedValue Dot() {
    const auto& dot = op_.attrs<DotAttrs>();
    const auto shared = [&](DimSpan lhs, DimSpan rhs) {
      Sizes sizes = PickSizes(sizes_[0], lhs);
      for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = Smaller(sizes[i], sizes_[1][rhs[i]]);
      return sizes;
    };
    const Sizes contracted = shared(dot.lhs_contracting, dot.rhs_contracting);
    if (std::ranges::count(contracted, nullptr) < std::ssize(contracted)) {
      Mask(0, Inside(Bounds(0), dot.lhs_contracting, contracted), 0);
      Mask(1, Inside(Bounds(1), dot.rhs_contracting, contracted), 0);
    }
    Sizes sizes = shared(dot.lhs_batch, dot.rhs_batch);
    for (int64_t d : OtherDims(Bounds(0).size(), dot.lhs_batch, dot.lhs_contracting)) {
      sizes.push_back(sizes_[0][d]);
    }
    for (int64_t d : OtherDims(Bounds(1).size(), dot.rhs_batch, dot.rhs_contracting)) {
      sizes.push_back(sizes_[1][d]);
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

  // The padding becomes the last value in the total order, and loses its ties by coming later.
  SizedValue TopK() {
    Sizes sizes = sizes_[0];
    if (sizes.back() == nullptr) return Keep(sizes);
    const auto [k, largest] = op_.attrs<TopKAttrs>();
    const ElementType type = op_.operand(0)->type();
    const bool has_sign = IsFloat(type) ? FormatOf(type).has_sign : IsSigned(type);
    const uint64_t all_ones = ~uint64_t{0} >> (64 - BitWidth(type));
    const uint64_t highest = has_sign ? all_ones >> 1 : all_ones;
    const uint64_t lowest = !has_sign ? 0 : IsFloat(type) ? all_ones : highest + 1;
    Literal last{Shape(type)};
    last.SetBits(0, largest ? lowest : highest);
    Mask(0, Inside(Bounds(), sizes), Expr(b_, b_.Constant(last)).Broadcast(Bounds()));
    sizes.back() = Op(kMinimum, Expr(b_, sizes.back()), k).get();
    return Keep(sizes);
  }

  // Makes the padding of the square matrices in operand 0 that of an identity matrix, which factors
  // and solves apart from the rest. `order` may limit them further. Returns their sizes.
  Sizes EmbedInIdentity(Instruction* order = nullptr) {
    Sizes sizes = sizes_[0];
    const int64_t row = std::ssize(sizes) - 2;
    order = sizes[row] = sizes[row + 1] = Smaller(order, Smaller(sizes[row], sizes[row + 1]));
    if (order == nullptr) return sizes;
    const Shape indices(ElementType::kS32, Bounds());
    const Expr diagonal = Expr(b_, b_.Iota(indices, row)) == Expr(b_, b_.Iota(indices, row + 1));
    Mask(0, Inside(Bounds(), {row, row + 1}, {order, order}),
         diagonal.Convert(op_.operand(0)->type()));
    return sizes;
  }

  SizedValue TriangularSolve() {
    Sizes sizes = sizes_[1];
    const int64_t batch_rank = std::ssize(sizes) - 2;
    const int64_t solved = batch_rank + (op_.attrs<TriangularSolveAttrs>().left_side ? 0 : 1);
    const Sizes triangle = EmbedInIdentity(sizes[solved]);
    for (int64_t d = 0; d < batch_rank; ++d) sizes[d] = Smaller(sizes[d], triangle[d]);
    sizes[solved] = triangle.back();
    Mask(1, Inside(Bounds(1), {solved}, {sizes[solved]}), 0);
    return Keep(sizes);
  }
};

}  // namespace

absl::StatusOr<SizedValue> PadArrayOp(Instruction& op, Builder& b,
                                      absl::Span<const Sizes> operand_sizes) {
  return Padder(op, b, operand_sizes).Run();
}

}  // namespace hlojit::lowering
