#include <algorithm>

#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/analysis/monoids.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

bool IsPadded(const WindowDim& w) { return w.pad_low > 0 || w.pad_high > 0; }

// Takes the edge padding out of the window and returns it, if the vectors would run along a padded
// dimension of `input`. Window dimension i is dimension dims[i].
std::optional<std::vector<PadDim>> TakePadding(const Shape& input, DimSpan dims, Window& window) {
  int64_t minor = input.rank() - 1;
  while (minor > 0 && input.dim(minor) == 1) --minor;
  std::vector<PadDim> padding(input.rank());
  bool pads_minor = false;
  double growth = 1;
  for (size_t i = 0; i < window.size(); ++i) {
    WindowDim& w = window[i];
    if (w.base_dilation > 1) return std::nullopt;
    pads_minor |= dims[i] == minor && IsPadded(w);
    const PadDim edges{std::max<int64_t>(w.pad_low, 0), std::max<int64_t>(w.pad_high, 0)};
    growth *=
        1 + static_cast<double>(edges.low + edges.high) / static_cast<double>(input.dim(dims[i]));
    padding[dims[i]] = edges;
    w.pad_low -= edges.low;
    w.pad_high -= edges.high;
  }
  const bool pays =
      pads_minor && growth <= 2 && input.element_count() >= kProducts.min_padded_elements;
  return pays ? std::optional(padding) : std::nullopt;
}

Instruction* PadReduceWindow(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kReduceWindow) || op.shape().is_tuple() || AsPrefix(op)) return nullptr;
  const std::optional<Monoid> monoid = AsMonoid(*op.callee());
  WindowAttrs attrs = op.attrs<WindowAttrs>();
  const auto padding =
      TakePadding(op.operand(0)->shape(), Sequence(op.operand(0)->shape().rank()), attrs.window);
  if (!monoid || !padding) return nullptr;
  Instruction* padded = b.Pad(op.operand(0), b.Constant(monoid->identities[0]), *padding);
  return b.Op(op.opcode(), {padded, op.operand(1)}, attrs, op.callees());
}

Instruction* PadConvolution(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kConvolution) || IsLibraryCall(op)) return nullptr;
  ConvolutionAttrs dense = op.attrs<ConvolutionAttrs>();
  const auto padding = TakePadding(op.operand(0)->shape(), dense.dims.input_spatial, dense.window);
  if (!padding) return nullptr;
  const auto convolve = [&](Builder& in, Instruction* operands, bool pads) {
    Instruction* x = in.GetTupleElement(operands, 0);
    if (pads) x = in.Pad(x, in.Scalar(x->type(), 0), *padding);
    return in.OpWithShape(op.opcode(), op.shape(), {x, in.GetTupleElement(operands, 1)},
                          pads ? dense : op.attrs());
  };
  Instruction* operands = b.Tuple(op.operands());
  if (!IsFloat(op.type())) return convolve(b, operands, true);

  // Padding takes no part in a sum, but a zero times an infinite weight would.
  const auto branch = [&](bool pads) {
    Builder inner = b.NewComputation(pads ? "finite_weights" : "any_weights");
    return inner.Finish(convolve(inner, inner.Parameter(operands->shape()), pads));
  };
  Instruction* weights = b.Convert(op.operand(1), op.type());
  Instruction* finite =
      b.Reduce(b.IsFinite(weights), b.Scalar(ElementType::kPred, 1),
               Sequence(weights->shape().rank()), b.Reducer(Opcode::kAnd, ElementType::kPred));
  return b.Op(Opcode::kConditional, {finite, operands, operands}, {},
              {branch(true), branch(false)});
}

}  // namespace

absl::StatusOr<bool> PadWindows(Module& module) {
  return RewriteOnce(module, {PadReduceWindow, PadConvolution});
}

}  // namespace hlojit
