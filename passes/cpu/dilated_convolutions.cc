#include <algorithm>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// The results at positions phase, phase + dilation, ... of spatial dimension `i`. They meet the
// input's elements only under every dilation-th tap.
Instruction* ConvolvePhase(const Instruction& op, Builder& b, size_t i, int64_t phase,
                           int64_t count) {
  ConvolutionAttrs attrs = op.attrs<ConvolutionAttrs>();
  const WindowDim w = attrs.window[i];
  const int64_t dilation = w.base_dilation;
  const int64_t first_tap = ((w.pad_low - phase) % dilation + dilation) % dilation;
  const int64_t taps = (w.size - first_tap - 1) / dilation + 1;
  const int64_t pad_low = (w.pad_low - phase - first_tap) / dilation;
  const int64_t inputs = op.operand(0)->shape().dim(attrs.dims.input_spatial[i]);
  attrs.window[i] = {.size = taps,
                     .pad_low = pad_low,
                     .pad_high = count + taps - 1 - inputs - pad_low,
                     .reversed = w.reversed};

  std::vector<SliceDim> slice;
  for (int64_t size : op.operand(1)->dims()) slice.push_back({0, size});
  const int64_t start = w.reversed ? (w.size - 1 - first_tap) % dilation : first_tap;
  slice[attrs.dims.kernel_spatial[i]] = {start, w.size, dilation};
  DimVector dims = op.dims();
  dims[attrs.dims.output_spatial[i]] = count;
  return b.OpWithShape(op.opcode(), op.shape().WithDims(dims),
                       {op.operand(0), b.Slice(op.operand(1), slice)}, attrs);
}

Instruction* SplitIntoPhases(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kConvolution) || op.shape().element_count() < kProducts.min_phased_results)
    return nullptr;
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  double all_phases = 1;
  for (const WindowDim& w : attrs.window) all_phases *= static_cast<double>(w.base_dilation);
  const auto dilated = std::ranges::find_if(attrs.window, [](const WindowDim& w) {
    return w.base_dilation > 1 && w.stride == 1 && w.window_dilation == 1 &&
           w.size >= w.base_dilation;
  });
  if (dilated == attrs.window.end() || all_phases > kProducts.max_phases) return nullptr;

  const size_t i = dilated - attrs.window.begin();
  const int64_t d = attrs.dims.output_spatial[i];
  const int64_t size = op.shape().dim(d);
  const int64_t count = (size - 1) / dilated->base_dilation + 1;
  DimVector dims = op.dims();
  dims[d] = count;
  DimVector phase_dims = dims;
  phase_dims.insert(phase_dims.begin() + d + 1, 1);
  std::vector<Instruction*> phases;
  for (int64_t phase = 0; phase < dilated->base_dilation; ++phase) {
    phases.push_back(b.Reshape(ConvolvePhase(op, b, i, phase, count), phase_dims));
  }
  dims[d] *= dilated->base_dilation;
  return b.SliceInDim(b.Reshape(b.Concatenate(phases, d + 1), dims), d, 0, size);
}

}  // namespace

absl::StatusOr<bool> SplitDilatedConvolutions(Module& module) {
  return RewriteToFixedPoint(module, {SplitIntoPhases});
}

}  // namespace hlojit
