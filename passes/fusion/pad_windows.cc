#include <algorithm>

#include "hlojit/passes/fusion/fusion.h"
#include "hlojit/passes/fusion/library_ops.h"
#include "hlojit/passes/fusion/reducers.h"
#include "hlojit/passes/fusion/sweep.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

bool IsPadded(const WindowDim& w) { return w.pad_low > 0 || w.pad_high > 0; }

// Moves the window's edge padding to a pad of `x`, if the vectors would run along a padded
// dimension. Window dimension i is dimension dims[i] of `x`.
Instruction* PadOperand(Builder& b, Instruction* x, const Literal& value, DimSpan dims,
                        Window& window) {
  int64_t minor = x->shape().rank() - 1;
  while (minor > 0 && x->shape().dim(minor) == 1) --minor;
  std::vector<PadDim> padding(x->shape().rank());
  bool pads_minor = false;
  double growth = 1;
  for (size_t i = 0; i < window.size(); ++i) {
    WindowDim& w = window[i];
    if (w.base_dilation > 1) return nullptr;
    pads_minor |= dims[i] == minor && IsPadded(w);
    const PadDim edges{std::max<int64_t>(w.pad_low, 0), std::max<int64_t>(w.pad_high, 0)};
    growth *= 1 + static_cast<double>(edges.low + edges.high) /
                      static_cast<double>(x->shape().dim(dims[i]));
    padding[dims[i]] = edges;
    w.pad_low -= edges.low;
    w.pad_high -= edges.high;
  }
  const bool pays = pads_minor && growth <= 2 && Product(x->dims()) > kSmallArray;
  return pays ? b.Pad(x, b.Constant(value), padding) : nullptr;
}

Instruction* PadReduceWindow(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kReduceWindow) || AsPrefix(op)) return nullptr;
  const std::optional<Monoid> monoid = AsMonoid(*op.callee());
  if (!monoid) return nullptr;
  WindowAttrs attrs = op.attrs<WindowAttrs>();
  Instruction* padded =
      PadOperand(b, op.operand(0), monoid->identity, Sequence(op.shape().rank()), attrs.window);
  return padded == nullptr ? nullptr
                           : b.Op(op.opcode(), {padded, op.operand(1)}, attrs, op.callees());
}

Instruction* PadConvolution(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kConvolution) || IsLibraryCall(op)) return nullptr;
  ConvolutionAttrs attrs = op.attrs<ConvolutionAttrs>();
  Instruction* padded = PadOperand(b, op.operand(0), Literal::Scalar(op.operand(0)->type(), 0),
                                   attrs.dims.input_spatial, attrs.window);
  return padded == nullptr ? nullptr
                           : b.OpWithShape(op.opcode(), op.shape(), {padded, op.operand(1)}, attrs);
}

}  // namespace

absl::StatusOr<bool> PadWindows(Module& module) {
  return RewriteOnce(module, {PadReduceWindow, PadConvolution});
}

}  // namespace hlojit
