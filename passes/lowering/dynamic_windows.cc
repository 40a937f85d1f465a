// Windows that slide over arrays of a dynamic size.
//
// TensorFlow's SAME padding depends on the size, which a window's attributes cannot say. For a
// dynamic size it therefore writes a custom call in place of the op. The call has the op's
// attributes for the bound, and here becomes the op on an operand that is padded at run time.
#include <algorithm>

#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/select_and_scatter.h"
#include "hlojit/passes/lowering/sized_op.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

// How far the last of `count` places lies from the first.
int64_t Reach(int64_t count, int64_t step) { return (count - 1) * step; }

// What SAME padding puts before `size` elements, for windows of this reach and stride.
Expr SamePaddingBefore(Expr size, int64_t reach, int64_t stride) {
  const Expr last_start = ((size + (stride - 1)) / stride - 1) * stride;
  return Op(kMaximum, last_start + (reach + 1) - size, 0) / 2;
}

class WindowPadder : SizedOp {
 public:
  // `call` is the custom call that `op` stands for, or null.
  WindowPadder(Instruction& op, Builder& b, absl::Span<const Sizes> sizes, const Instruction* call)
      : SizedOp(op, b, sizes),
        call_(call),
        target_(call != nullptr ? call->attrs<CustomCallAttrs>().target : absl::string_view()),
        pads_same_(call != nullptr &&
                   (!op.is(kConvolution) ||
                    call->attrs<CustomCallAttrs>().padding == PaddingType::kSame)) {}

  absl::StatusOr<SizedValue> Run() {
    if (op_.is(kConvolution)) return Convolution();
    return op_.is(kReduceWindow) ? ReduceWindow() : SelectAndScatter();
  }

 private:
  // How many windows fit along a dimension of this size; null if it is static.
  Instruction* WindowCount(Instruction* dynamic_size, const WindowDim& w) const {
    if (dynamic_size == nullptr || w == WindowDim{}) return dynamic_size;
    const Expr size(b_, dynamic_size);
    if (pads_same_) return ((size + (w.stride - 1)) / w.stride).get();
    const Expr spread = Op(kMaximum, (size - 1) * w.base_dilation + 1, 0);
    const Expr room = spread + (w.pad_low + w.pad_high - Reach(w.size, w.window_dilation) - 1);
    return Select(room < 0, 0, room / w.stride + 1).get();
  }

  Expr Before(int64_t d, const WindowDim& w) const {
    return SamePaddingBefore(Size(0, d), Reach(w.size, w.window_dilation), w.stride);
  }

  // `length` elements along `d`, from a run-time `start` on.
  Instruction* From(Instruction* x, int64_t d, Expr start, int64_t length) const {
    Values starts(x->shape().rank(), Constant(0).get());
    starts[d] = start.get();
    DimVector dims = x->dims();
    dims[d] = length;
    return b_.DynamicSlice(x, starts, dims);
  }

  // `x` along `d` as `places` windows see it, with its holes and with `before` fillers in front.
  Instruction* Padded(Instruction* x, Instruction* filler, int64_t d, const WindowDim& w,
                      int64_t places, Expr before) const {
    const int64_t length =
        Reach(std::max<int64_t>(places, 1), w.stride) + Reach(w.size, w.window_dilation) + 1;
    std::vector<PadDim> padding(x->shape().rank());
    padding[d] = {length, length, w.base_dilation - 1};
    return From(b_.Pad(x, filler, padding), d, length - before, length);
  }

  static WindowDim WithoutPadding(WindowDim w) {
    w.pad_low = w.pad_high = 0;
    w.base_dilation = 1;
    return w;
  }

  SizedValue ReduceWindow() {
    Sizes sizes = Common();
    WindowAttrs attrs = op_.attrs<WindowAttrs>();
    Instruction* result = &op_;
    if (pads_same_) {
      Instruction* initial = b_.Convert(op_.operand(1), op_.operand(0)->type());
      Mask(0, Inside(Bounds(), sizes), Expr(b_, initial).Broadcast(Bounds()));
      Instruction* x = op_.operand(0);
      for (int64_t d = 0; d < std::ssize(sizes); ++d) {
        WindowDim& w = attrs.window[d];
        if (sizes[d] == nullptr || w == WindowDim{}) continue;
        x = Padded(x, initial, d, w, op_.dims()[d], Before(d, w));
        w = WithoutPadding(w);
      }
      result = b_.OpWithShape(kReduceWindow, op_.shape(), {x, initial}, attrs, op_.callees());
    } else {
      result = ReduceInside(Inside(Bounds(), sizes));
    }
    for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = WindowCount(sizes[d], attrs.window[d]);
    return Sized(result, sizes);
  }

  SizedValue SelectAndScatter() {
    const Sizes& sizes = sizes_[0];
    const Window& declared = op_.attrs<WindowAttrs>().window;
    WindowAttrs attrs{declared};
    Instruction* x = op_.operand(0);
    Instruction* inside = Inside(Bounds(), sizes).get();
    Sizes windows = sizes_[1];
    DimVector shifted;
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      const WindowDim& w = declared[d];
      windows[d] = Smaller(windows[d], WindowCount(sizes[d], w));
      if (!pads_same_ || sizes[d] == nullptr || w == WindowDim{}) continue;
      for (Instruction** array : {&x, &inside}) {
        *array = Padded(*array, b_.Scalar((*array)->type(), 0), d, w, Bounds(1)[d], Before(d, w));
      }
      attrs.window[d] = WithoutPadding(w);
      shifted.push_back(d);
    }
    Instruction* padded = b_.OpWithShape(kSelectAndScatter, op_.shape().WithDims(x->dims()),
                                         {x, op_.operand(1), op_.operand(2)}, attrs, op_.callees());
    Instruction* result =
        ExpandMaskedSelectAndScatter(*padded, b_, inside, Inside(Bounds(1), windows).get());
    for (int64_t d : shifted) {
      // Elements after the last window were left out, and keep the initial value.
      std::vector<PadDim> room(sizes.size());
      room[d].high = Bounds()[d];
      result = b_.Pad(result, b_.Convert(op_.operand(2), op_.type()), room);
      result = From(result, d, Before(d, declared[d]), Bounds()[d]);
    }
    return {result, sizes};
  }

  // The SAME padding in front of a convolution's input. A gradient's window is made of the forward
  // convolution's numbers, in other roles.
  Expr ConvolutionBefore(const ConvolutionDims& dims, size_t i, const WindowDim& w) const {
    const int64_t reach = Reach(w.size, w.window_dilation);
    if (target_ == kInputGradientTarget) {
      return reach -
             SamePaddingBefore(ForwardInputSize(dims.output_spatial[i]), reach, w.base_dilation);
    }
    if (target_ != kKernelGradientTarget) return Before(dims.input_spatial[i], w);
    return SamePaddingBefore(Size(0, dims.input_spatial[i]),
                             Reach(op_.dims()[dims.output_spatial[i]], w.stride),
                             w.window_dilation);
  }

  // An input's gradient is given the input's sizes as its first operand.
  Expr ForwardInputSize(int64_t d) const {
    const Expr size = Expr(b_, b_.SliceInDim(call_->operand(0), 0, d, d + 1)).Reshape({});
    return Op(kMinimum, Op(kMaximum, size, 0), op_.dims()[d]);
  }

  // Both sides are masked, since zero times the other's padding could be NaN.
  void MaskWhatIsSummed(const ConvolutionAttrs& attrs) {
    const ConvolutionDims& dims = attrs.dims;
    Instruction* features[] = {sizes_[0][dims.input_feature], sizes_[1][dims.kernel_input]};
    if (attrs.feature_groups == 1) features[0] = features[1] = Smaller(features[0], features[1]);
    for (int side : {0, 1}) {
      DimVector summed = side == 0 ? dims.input_spatial : dims.kernel_spatial;
      Sizes sizes = PickSizes(sizes_[side], summed);
      summed.push_back(side == 0 ? dims.input_feature : dims.kernel_input);
      sizes.push_back(features[side]);
      if (std::ranges::count(sizes, nullptr) == std::ssize(sizes)) continue;
      Mask(side, Inside(Bounds(side), summed, sizes), 0);
    }
  }

  absl::StatusOr<SizedValue> Convolution() {
    ConvolutionAttrs attrs = op_.attrs<ConvolutionAttrs>();
    const ConvolutionDims& dims = attrs.dims;
    const bool is_kernel_gradient = target_ == kKernelGradientTarget;
    // Groups are cut by the bound, so they would not be those of the true size.
    const bool has_groups = attrs.feature_groups * attrs.batch_groups > 1;
    if ((IsDynamic(1, dims.kernel_spatial) && !is_kernel_gradient) ||
        (has_groups && IsDynamic(1, {dims.kernel_output})) ||
        (attrs.batch_groups > 1 && IsDynamic(0, {dims.input_batch}))) {
      return Unsupported();
    }
    MaskWhatIsSummed(attrs);
    Instruction* x = op_.operand(0);
    Sizes sizes(op_.shape().rank());
    sizes[dims.output_batch] = sizes_[0][dims.input_batch];
    sizes[dims.output_feature] = sizes_[1][dims.kernel_output];
    for (size_t i = 0; i < attrs.window.size(); ++i) {
      const int64_t from = dims.input_spatial[i];
      const int64_t to = dims.output_spatial[i];
      WindowDim& w = attrs.window[i];
      if (sizes_[0][from] == nullptr) continue;
      if (target_ == kInputGradientTarget) {
        sizes[to] = ForwardInputSize(to).get();
      } else if (!is_kernel_gradient) {
        sizes[to] = WindowCount(sizes_[0][from], w);
      }
      if (!pads_same_) continue;
      x = Padded(x, b_.Scalar(x->type(), 0), from, w, op_.dims()[to],
                 ConvolutionBefore(dims, i, w));
      w = WithoutPadding(w);
    }
    return SizedValue{b_.OpWithShape(kConvolution, op_.shape(), {x, op_.operand(1)}, attrs), sizes};
  }

  const Instruction* call_;
  const absl::string_view target_;
  const bool pads_same_;
};

// The op that a custom call stands for, as it would be at the bounds.
absl::StatusOr<Instruction*> PlainOp(const Instruction& call, Builder& b) {
  const auto& attrs = call.attrs<CustomCallAttrs>();
  InstructionSpan operands = call.operands();
  if (attrs.target == kInputGradientTarget) {
    if (operands.empty() ||
        operands[0]->shape() != Shape(ElementType::kS32, {call.shape().rank()})) {
      return InvalidArgument(attrs.target, " takes the sizes of its result first, as an s32 array");
    }
    operands.remove_prefix(1);
  }
  const bool pools = attrs.target == kSameWindowTarget;
  Instruction* plain =
      pools || attrs.target == kSameScatterTarget
          ? b.OpWithShape(pools ? kReduceWindow : kSelectAndScatter, call.shape(), operands,
                          WindowAttrs{attrs.windows.window}, call.callees())
          : b.OpWithShape(kConvolution, call.shape(), operands, attrs.windows);
  HLOJIT_ASSIGN_OR_RETURN(const Shape shape, InferShape(*plain));
  if (shape.is_array() && shape == call.shape()) return plain;
  return InvalidArgument(attrs.target, " is declared as ", call.shape().ToString(),
                         ", but must be one array, and its window gives ", shape.ToString());
}

}  // namespace

absl::StatusOr<SizedValue> PadWindowOp(Instruction& op, Builder& b,
                                       absl::Span<const Sizes> operand_sizes) {
  if (!op.is(kCustomCall)) return WindowPadder(op, b, operand_sizes, nullptr).Run();
  HLOJIT_ASSIGN_OR_RETURN(Instruction * plain, PlainOp(op, b));
  return WindowPadder(*plain, b, operand_sizes.last(plain->operand_count()), &op).Run();
}

}  // namespace hlojit::lowering
