// A convolution with few output features leaves most of a tile idle, and uses each input that it
// loads only a few times. Taps can make up for the features that are missing:
//
//   y[i, k] = the sum over c of x[i, c] * w[k, c]     a window of one tap, and a feature for each k
//   z[i]    = y[i, 0] + y[i + 1, 1] + y[i + 2, 2]     shifted slices, which fuse with z's users
//
// The products are the same, so a 3 x 3 convolution to 3 features becomes a 1 x 3 convolution to 9
// that takes a third of the time. The rule may then apply again, along another dimension.
#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/passes/cpu/dots.h"

namespace hlojit {
namespace {

// Each tap becomes a slice and an add.
constexpr int64_t kMaxTaps = 8;
// The estimates are rough, and the added loop takes time to compile.
constexpr double kMinSpeedup = 1.4;

// Rough cycles for one position of a convolution's result, with vectors of 16 and two multiply-adds
// a cycle.
struct Cycles {
  static constexpr double kLanes = 16;

  // One step along the depth. A small tile waits for its loads and its sums instead.
  double Step(int64_t features) const {
    if (along_positions) return static_cast<double>(std::max<int64_t>(features, 6)) / kLanes / 2;
    return std::max(static_cast<double>(CeilDiv(features, kLanes)), 1.33) / 2;
  }

  // Storing the features of one tap, loading them again, and adding them.
  double Tap(int64_t features) const {
    const double vectors = along_positions ? features / kLanes : CeilDiv(features, kLanes);
    return std::min<double>(3 * vectors, features);
  }

  bool along_positions;
};

// The spatial dimension whose taps are worth turning into features, or -1.
int64_t ChooseDimension(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const DimVector minor = LibraryMinorDims(convolution);
  const auto has_holes = [](const WindowDim& w) { return w.base_dilation > 1; };
  if (minor.empty() || attrs.feature_groups * attrs.batch_groups > 1 ||
      absl::c_any_of(attrs.window, has_holes)) {
    return -1;
  }
  const Cycles cycles{.along_positions = minor.size() > 1};
  const int64_t features = convolution.shape().dim(attrs.dims.output_feature);
  const int64_t depth = convolution.operand(1)->shape().element_count() / features;
  for (int64_t i = 0; i < std::ssize(attrs.window); ++i) {
    const WindowDim& w = attrs.window[i];
    if (w.size == 1 || w.size > kMaxTaps || w.stride > 1) continue;
    const int64_t outputs = convolution.shape().dim(attrs.dims.output_spatial[i]);
    const int64_t rest = depth / w.size;
    const double after = rest * cycles.Step(features * w.size) + w.size * cycles.Tap(features);
    const double before = depth * cycles.Step(features);
    if (kMinSpeedup * after * WindowReach(w, outputs) <= before * outputs) return i;
  }
  return -1;
}

}  // namespace

Instruction* TurnTapsIntoFeatures(Instruction& convolution, Builder& b) {
  if (!convolution.is(Opcode::kConvolution)) return nullptr;
  const int64_t i = ChooseDimension(convolution);
  if (i < 0) return nullptr;
  ConvolutionAttrs attrs = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionDims& labels = attrs.dims;
  const WindowDim w = attrs.window[i];
  attrs.window[i] = {.pad_low = w.pad_low, .pad_high = w.pad_high};
  const int64_t features = convolution.shape().dim(labels.output_feature);
  const int64_t outputs = convolution.shape().dim(labels.output_spatial[i]);

  // The taps move to just before the kernel's output features, and merge with those.
  Instruction* kernel = convolution.operand(1);
  DimVector order = OtherDims(kernel->shape().rank(), {labels.kernel_spatial[i]});
  order.insert(absl::c_find(order, labels.kernel_output), labels.kernel_spatial[i]);
  DimVector kernel_dims = kernel->dims();
  kernel_dims[labels.kernel_spatial[i]] = 1;
  kernel_dims[labels.kernel_output] *= w.size;
  kernel = b.Reshape(b.Transpose(kernel, order), kernel_dims);

  DimVector dims = convolution.dims();
  dims[labels.output_feature] *= w.size;
  dims[labels.output_spatial[i]] = WindowReach(w, outputs);
  Instruction* by_tap = b.OpWithShape(Opcode::kConvolution, convolution.shape().WithDims(dims),
                                      {convolution.operand(0), kernel}, attrs);
  Instruction* sum = nullptr;
  for (int64_t k = 0; k < w.size; ++k) {
    std::vector<SliceDim> slice;
    for (int64_t size : dims) slice.push_back({0, size});
    const int64_t tap = w.reversed ? w.size - 1 - k : k;
    slice[labels.output_feature] = {tap * features, (tap + 1) * features};
    slice[labels.output_spatial[i]] = {k * w.window_dilation, k * w.window_dilation + outputs};
    Instruction* term = b.Slice(by_tap, slice);
    sum = sum == nullptr ? term : b.Add(sum, term);
  }
  return sum;
}

}  // namespace hlojit
