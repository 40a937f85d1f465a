// Takes the holes out of a transposed convolution, at any dilation.
//
// Such a convolution spreads each input x[i] over the results F[i * d + j], with the weight v[j].
// Here d is the input's dilation, and v is the kernel back to front. So the results of one *phase*
// p, which is their position modulo d, meet only every d-th weight:
//
//   F[q * d + p] = the sum over t of x[q - t] * v[t * d + p]
//
// That is a dense convolution along q, in which the phases are more output features. A reshape
// interleaves them, and a slice keeps the positions that the padding asks for.
//
// If d does not divide the kernel's size, the first phases have one tap more than the rest. A zero
// weight in its place would turn an infinite input into NaN, so the two kinds of phase get a
// convolution each. That makes at most two along each dimension, whatever d is.
#include <iterator>
#include <numeric>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/cpu/dots.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// Splitting computes all of F, of which a stride skips some, and whole steps at both of its ends.
// All that must not be many times the results.
bool PaysToSplit(const WindowDim& w, int64_t outputs) {
  constexpr double kMaxWaste = 16;
  const double ends = (static_cast<double>(w.window_dilation) + 1) * w.base_dilation;
  const double positions = static_cast<double>(outputs) * w.stride + ends;
  return w.base_dilation > w.stride && positions <= kMaxWaste * outputs;
}

// How one spatial dimension is split. If the kernel has a dilation r, weight j lands on
// F[i * d + j * r], and so phase p holds the positions q * d + p * r.
struct Phases {
  Phases(const WindowDim& window, int64_t inputs, int64_t outputs)
      : window(window),
        inputs(inputs),
        outputs(outputs),
        is_split(PaysToSplit(window, outputs)),
        steps(outputs) {
    if (!is_split) return;
    const int64_t d = window.base_dilation;
    const int64_t r = window.window_dilation;
    count = d / std::gcd(d, r);
    start = (window.size - 1) * r - window.pad_low;
    // With a dilated kernel, a phase may land past its own step, so earlier steps count too.
    first_step = FloorDiv(start - (r == 1 ? 0 : (count - 1) * r), d);
    steps = FloorDiv(start + (outputs - 1) * window.stride, d) - first_step + 1;
  }

  // The window of the phases that have so many taps.
  WindowDim DenseWindow(int64_t taps) const {
    if (!is_split) return window;
    const int64_t dilation = window.window_dilation * count / window.base_dilation;
    return {.size = taps,
            .pad_low = (taps - 1) * dilation - first_step,
            .pad_high = first_step + steps - inputs,
            .window_dilation = dilation,
            .reversed = true};
  }

  // Where each result lies among steps x phases; one past the end if no weight lands on it.
  Literal Positions() const {
    const int64_t d = window.base_dilation;
    absl::flat_hash_map<int64_t, int64_t> phase_by_residue;
    for (int64_t p = 0; p < count; ++p) phase_by_residue[p * window.window_dilation % d] = p;
    Literal positions(Shape(ElementType::kS64, {outputs}));
    for (int64_t i = 0; i < outputs; ++i) {
      const int64_t at = start + i * window.stride;
      int64_t position = steps * count;
      if (const auto p = phase_by_residue.find(at - FloorDiv(at, d) * d);
          p != phase_by_residue.end()) {
        position = ((at - p->second * window.window_dilation) / d - first_step) * count + p->second;
      }
      positions.SetBits(i, position);
    }
    return positions;
  }

  WindowDim window;
  int64_t inputs, outputs;
  bool is_split;
  int64_t count = 1;
  int64_t start = 0;              // The first result's position in F.
  int64_t first_step = 0, steps;  // The range of q.
};

// Neighbouring phases of one dimension, which all have so many taps.
struct PhaseRange {
  int64_t first, limit, taps;
};

// With n spatial dimensions, a dense convolution's features stand for n + 2 dimensions: the group,
// the n phases and the output feature. If the input has its features first, the output feature
// comes before the phases instead. Either way, what is contiguous in the result stays so.
class PhaseSplitter {
 public:
  PhaseSplitter(const Instruction& op, Builder& b)
      : op_(op),
        b_(b),
        attrs_(op.attrs<ConvolutionAttrs>()),
        labels_(attrs_.dims),
        n_(std::ssize(attrs_.window)),
        first_phase_(labels_.input_feature == n_ + 1 ? 1 : 2),
        feature_(labels_.input_feature == n_ + 1 ? n_ + 1 : 1) {
    for (int64_t i = 0; i < n_; ++i) {
      phases_.emplace_back(attrs_.window[i], op.operand(0)->shape().dim(labels_.input_spatial[i]),
                           op.shape().dim(labels_.output_spatial[i]));
    }
  }

  Instruction* Split() const {
    DimVector dims = op_.dims();
    for (int64_t i = 0; i < n_; ++i) {
      dims[labels_.output_spatial[i]] = phases_[i].steps * phases_[i].count;
    }
    Instruction* sums = b_.Reshape(Convolve({}), dims);
    for (int64_t i = 0; i < n_; ++i) {
      sums = PickResults(sums, labels_.output_spatial[i], phases_[i]);
    }
    return sums;
  }

 private:
  // The results for the chosen phases of the first dimensions, and all phases of the others. Each
  // dimension of the result is two here: step and phase, group and feature, or batch and 1.
  Instruction* Convolve(std::vector<PhaseRange> chosen) const {
    const int64_t i = std::ssize(chosen);
    if (i == n_) return ConvolveDensely(chosen);
    const int64_t count = phases_[i].count;
    const int64_t taps = CeilDiv(phases_[i].window.size, count);
    const int64_t long_phases = phases_[i].window.size - (taps - 1) * count;
    chosen.push_back({0, long_phases, taps});
    Instruction* first = Convolve(chosen);
    if (long_phases == count) return first;
    const int64_t phase_dim = 2 * labels_.output_spatial[i] + 1;
    if (taps == 1) return PadWithZeros(first, phase_dim, count - long_phases);
    chosen.back() = {long_phases, count, taps - 1};
    return b_.Concatenate({first, Convolve(chosen)}, phase_dim);
  }

  Instruction* ConvolveDensely(const std::vector<PhaseRange>& chosen) const {
    ConvolutionAttrs dense = attrs_;
    // The taps come first. Input features that are last stay so, which saves a transposition.
    dense.dims.kernel_spatial = Sequence(n_);
    dense.dims.kernel_input = labels_.kernel_input == n_ + 1 ? n_ + 1 : n_;
    dense.dims.kernel_output = labels_.kernel_input == n_ + 1 ? n_ : n_ + 1;
    DimVector features(n_ + 2);
    features[0] = attrs_.feature_groups * attrs_.batch_groups;
    features[feature_] = op_.shape().dim(labels_.output_feature) / features[0];
    DimVector dims = op_.dims();
    for (int64_t i = 0; i < n_; ++i) {
      dense.window[i] = phases_[i].DenseWindow(chosen[i].taps);
      dims[labels_.output_spatial[i]] = phases_[i].steps;
      features[first_phase_ + i] = chosen[i].limit - chosen[i].first;
    }
    dims[labels_.output_feature] = Product(features);
    Instruction* sums =
        b_.OpWithShape(Opcode::kConvolution, op_.shape().WithDims(dims),
                       {op_.operand(0), WeightsOf(chosen, features, dense.dims)}, dense);

    // The features come apart, and each phase moves to just after its step.
    DimVector parts;
    DimVector places;
    for (int64_t d = 0; d < n_ + 2; ++d) {
      if (d == labels_.output_feature) {
        absl::c_copy(features, std::back_inserter(parts));
        absl::c_copy(PlacesOfFeatures(d, labels_.output_spatial), std::back_inserter(places));
        continue;
      }
      parts.push_back(dims[d]);
      places.push_back(2 * d);
    }
    parts.push_back(1);
    places.push_back(2 * labels_.output_batch + 1);
    return b_.Transpose(b_.Reshape(sums, parts), Inverse(places));
  }

  // The kernel for the chosen phases, in the order that `dense` names.
  Instruction* WeightsOf(const std::vector<PhaseRange>& chosen, DimSpan features,
                         const ConvolutionDims& dense) const {
    Instruction* weights = op_.operand(1);
    const int64_t inputs = weights->shape().dim(labels_.kernel_input);
    DimVector pairs(2 * (n_ + 2), 1);  // Tap and phase, group and feature, or input and 1.
    pairs[2 * labels_.kernel_input] = inputs;
    pairs[2 * labels_.kernel_output] = features[0];
    pairs[2 * labels_.kernel_output + 1] = features[feature_];
    DimVector order;
    DimVector dims;
    for (int64_t i = 0; i < n_; ++i) {
      const int64_t d = labels_.kernel_spatial[i];
      weights = PickWeights(weights, d, phases_[i], chosen[i]);
      pairs[2 * d] = chosen[i].taps;
      pairs[2 * d + 1] = features[first_phase_ + i];
      order.push_back(2 * d);
      dims.push_back(chosen[i].taps);
    }
    absl::c_copy(PlacesOfFeatures(labels_.kernel_output, labels_.kernel_spatial),
                 std::back_inserter(order));
    dims.push_back(Product(features));
    order.insert(dense.kernel_input == n_ ? order.begin() + n_ : order.end(),
                 {2 * labels_.kernel_input, 2 * labels_.kernel_input + 1});
    dims.insert(dims.begin() + dense.kernel_input, inputs);
    return b_.Reshape(b_.Transpose(b_.Reshape(weights, pairs), order), dims);
  }

  // Keeps the weights of the chosen phases along `dim`, as taps x phases.
  Instruction* PickWeights(Instruction* weights, int64_t dim, const Phases& phases,
                           PhaseRange chosen) const {
    const WindowDim& w = phases.window;
    if (!phases.is_split) return weights;
    if (!w.reversed) weights = b_.Reverse(weights, {dim});
    const int64_t count = chosen.limit - chosen.first;
    if (count == 1) return SliceAlong(weights, dim, {chosen.first, w.size, phases.count});
    // The phases that this adds zeros to are not among the chosen.
    weights = PadWithZeros(weights, dim, chosen.taps * phases.count - w.size);
    DimVector dims = weights->dims();
    dims[dim] = phases.count;
    dims.insert(dims.begin() + dim, chosen.taps);
    weights = b_.SliceInDim(b_.Reshape(weights, dims), dim + 1, chosen.first, chosen.limit);
    dims.erase(dims.begin() + dim);
    dims[dim] = chosen.taps * count;
    return b_.Reshape(weights, dims);
  }

  // Where the parts of the dense features lie, in an array that has each dimension as two.
  DimVector PlacesOfFeatures(int64_t feature_dim, DimSpan spatial_dims) const {
    DimVector places(n_ + 2);
    places[0] = 2 * feature_dim;
    places[feature_] = 2 * feature_dim + 1;
    for (int64_t i = 0; i < n_; ++i) places[first_phase_ + i] = 2 * spatial_dims[i] + 1;
    return places;
  }

  Instruction* PickResults(Instruction* sums, int64_t dim, const Phases& phases) const {
    const WindowDim& w = phases.window;
    if (!phases.is_split) return sums;
    if (w.window_dilation == 1) {  // Then steps x phases is F, in order.
      const int64_t first = phases.start - phases.first_step * phases.count;
      return SliceAlong(sums, dim, {first, first + (phases.outputs - 1) * w.stride + 1, w.stride});
    }
    GatherAttrs gather{.windows = {.window_dims = OtherDims(n_ + 2, {dim}),
                                   .collapsed_dims = {dim},
                                   .index_map = {dim},
                                   .index_vector_dim = 1},
                       .slice_sizes = sums->dims()};
    gather.slice_sizes[dim] = 1;
    return b_.Gather(PadWithZeros(sums, dim, 1), b_.Constant(phases.Positions()), gather);
  }

  Instruction* SliceAlong(Instruction* x, int64_t dim, SliceDim part) const {
    std::vector<SliceDim> slice;
    for (int64_t size : x->dims()) slice.push_back({0, size});
    slice[dim] = part;
    return b_.Slice(x, slice);
  }

  Instruction* PadWithZeros(Instruction* x, int64_t dim, int64_t count) const {
    std::vector<PadDim> padding(x->shape().rank());
    padding[dim].high = count;
    return b_.Pad(x, b_.Scalar(x->type(), 0), padding);
  }

  const Instruction& op_;
  Builder& b_;
  const ConvolutionAttrs& attrs_;
  const ConvolutionDims& labels_;
  const int64_t n_;
  const int64_t first_phase_, feature_;  // Among the parts of the dense features.
  std::vector<Phases> phases_;
};

Instruction* SplitIntoPhases(Instruction& op, Builder& b) {
  return SplitsIntoPhases(op) ? PhaseSplitter(op, b).Split() : nullptr;
}

}  // namespace

bool SplitsIntoPhases(const Instruction& op) {
  if (!op.is(Opcode::kConvolution)) return false;
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    if (PaysToSplit(attrs.window[i], op.shape().dim(attrs.dims.output_spatial[i]))) return true;
  }
  return false;
}

absl::StatusOr<bool> SplitDilatedConvolutions(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool split, RewriteOnce(module, {SplitIntoPhases}));
  // The dense convolutions have other features, and so may run best in another form.
  if (split) HLOJIT_RETURN_IF_ERROR(PrepareDots(module).status());
  return split;
}

}  // namespace hlojit
