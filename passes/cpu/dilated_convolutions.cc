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
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// Splitting computes F at every position, of which a stride skips some.
bool PaysToSplit(const WindowDim& w) { return w.base_dilation > w.stride; }

int64_t FloorDiv(int64_t x, int64_t y) { return x / y - (x % y < 0 ? 1 : 0); }

// How one spatial dimension is split. If the kernel has a dilation r, weight j lands on
// F[i * d + j * r], and so phase p holds the positions q * d + p * r.
struct Phases {
  Phases(const WindowDim& window, int64_t inputs, int64_t outputs)
      : window(window), inputs(inputs), outputs(outputs), steps(outputs) {
    if (!PaysToSplit(window)) return;
    const int64_t d = window.base_dilation;
    const int64_t r = window.window_dilation;
    count = d / std::gcd(d, r);
    start = (window.size - 1) * r - window.pad_low;
    first_step = FloorDiv(start - (r == 1 ? 0 : (count - 1) * r), d);
    steps = FloorDiv(start + (outputs - 1) * window.stride, d) - first_step + 1;
  }

  // The window of the phases that have so many taps.
  WindowDim DenseWindow(int64_t taps) const {
    if (!PaysToSplit(window)) return window;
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
  int64_t count = 1;
  int64_t start = 0;              // The first result's position in F.
  int64_t first_step = 0, steps;  // The range of q.
};

// With n spatial dimensions, the arrays are kept in these orders:
//
//   weights   taps x n, input feature, group, phase x n, output feature
//   results   batch, step x n,         group, phase x n, output feature
class PhaseSplitter {
 public:
  PhaseSplitter(const Instruction& op, Builder& b)
      : op_(op), b_(b), attrs_(op.attrs<ConvolutionAttrs>()), n_(std::ssize(attrs_.window)) {
    for (int64_t i = 0; i < n_; ++i) {
      phases_.emplace_back(attrs_.window[i], op.operand(0)->shape().dim(labels().input_spatial[i]),
                           op.shape().dim(labels().output_spatial[i]));
    }
  }

  Instruction* Split() const { return Interleave(Convolve(WeightsByPhase(), 0)); }

 private:
  const ConvolutionDims& labels() const { return attrs_.dims; }
  int64_t GroupDim() const { return n_ + 1; }
  int64_t PhaseDim(int64_t i) const { return n_ + 2 + i; }

  // The result's dimensions as batch, spatial and feature.
  DimVector ResultOrder() const {
    DimVector order = labels().output_spatial;
    order.insert(order.begin(), labels().output_batch);
    order.push_back(labels().output_feature);
    return order;
  }

  Instruction* WeightsByPhase() const {
    DimVector order = labels().kernel_spatial;
    order.insert(order.end(), {labels().kernel_input, labels().kernel_output});
    Instruction* weights = b_.Transpose(op_.operand(1), order);
    DimVector reversed;
    DimVector dims;
    std::vector<PadDim> whole_taps(n_ + 2);
    for (int64_t i = 0; i < n_; ++i) {
      const Phases& phases = phases_[i];
      if (PaysToSplit(phases.window) && !phases.window.reversed) reversed.push_back(i);
      const int64_t taps = CeilDiv(phases.window.size, phases.count);
      whole_taps[i].high = taps * phases.count - phases.window.size;
      dims.insert(dims.end(), {taps, phases.count});
    }
    const int64_t groups = attrs_.feature_groups * attrs_.batch_groups;
    dims.insert(dims.end(), {weights->dims()[n_], groups, weights->dims().back() / groups});
    weights = b_.Pad(b_.Reverse(weights, reversed), b_.Scalar(weights->type(), 0), whole_taps);

    order = Sequence(std::ssize(dims));
    for (int64_t i = 0; i < n_; ++i) {
      order[i] = 2 * i;
      order[PhaseDim(i)] = 2 * i + 1;
    }
    order[n_] = 2 * n_;
    order[GroupDim()] = 2 * n_ + 1;
    return b_.Transpose(b_.Reshape(weights, dims), order);
  }

  // Convolves apart the two kinds of phase in spatial dimension `i`, and in each after it.
  Instruction* Convolve(Instruction* weights, int64_t i) const {
    if (i == n_) return ConvolveDensely(weights);
    const int64_t count = phases_[i].count;
    const int64_t long_phases = phases_[i].window.size % count;
    if (long_phases == 0) return Convolve(weights, i + 1);
    Instruction* first = Convolve(b_.SliceInDim(weights, PhaseDim(i), 0, long_phases), i + 1);
    const int64_t fewer_taps = weights->dims()[i] - 1;
    if (fewer_taps == 0) return PadWithZeros(first, PhaseDim(i), count - long_phases);
    weights = b_.SliceInDim(weights, PhaseDim(i), long_phases, count);
    Instruction* rest = Convolve(b_.SliceInDim(weights, i, 0, fewer_taps), i + 1);
    return b_.Concatenate({first, rest}, PhaseDim(i));
  }

  Instruction* ConvolveDensely(Instruction* weights) const {
    const DimSpan features = DimSpan(weights->dims()).subspan(GroupDim());
    ConvolutionAttrs dense = attrs_;
    dense.dims.kernel_spatial = Sequence(n_);
    dense.dims.kernel_input = n_;
    dense.dims.kernel_output = n_ + 1;
    DimVector dims = op_.dims();
    dims[labels().output_feature] = Product(features);
    for (int64_t i = 0; i < n_; ++i) {
      dense.window[i] = phases_[i].DenseWindow(weights->dims()[i]);
      dims[labels().output_spatial[i]] = phases_[i].steps;
    }
    DimVector kernel_dims(weights->dims().begin(), weights->dims().begin() + GroupDim());
    kernel_dims.push_back(Product(features));
    Instruction* sums = b_.OpWithShape(Opcode::kConvolution, op_.shape().WithDims(dims),
                                       {op_.operand(0), b_.Reshape(weights, kernel_dims)}, dense);

    dims = Pick(dims, ResultOrder());
    dims.pop_back();
    dims.insert(dims.end(), features.begin(), features.end());
    return b_.Reshape(b_.Transpose(sums, ResultOrder()), dims);
  }

  Instruction* Interleave(Instruction* sums) const {
    DimVector order = {0};
    DimVector dims = {sums->dims()[0]};
    for (int64_t i = 0; i < n_; ++i) {
      order.insert(order.end(), {1 + i, PhaseDim(i)});
      dims.push_back(phases_[i].steps * phases_[i].count);
    }
    order.insert(order.end(), {GroupDim(), PhaseDim(n_)});
    dims.push_back(op_.shape().dim(labels().output_feature));
    sums = b_.Reshape(b_.Transpose(sums, order), dims);
    for (int64_t i = 0; i < n_; ++i) sums = PickResults(sums, 1 + i, phases_[i]);
    return b_.Transpose(sums, Inverse(ResultOrder()));
  }

  Instruction* PickResults(Instruction* sums, int64_t dim, const Phases& phases) const {
    const WindowDim& w = phases.window;
    if (!PaysToSplit(w)) return sums;
    if (w.window_dilation == 1) {  // Then steps x phases is F, in order.
      const int64_t first = phases.start - phases.first_step * phases.count;
      std::vector<SliceDim> slice;
      for (int64_t size : sums->dims()) slice.push_back({0, size});
      slice[dim] = {first, first + (phases.outputs - 1) * w.stride + 1, w.stride};
      return b_.Slice(sums, slice);
    }
    GatherAttrs gather{.windows = {.window_dims = OtherDims(n_ + 2, {dim}),
                                   .collapsed_dims = {dim},
                                   .index_map = {dim},
                                   .index_vector_dim = 1},
                       .slice_sizes = sums->dims()};
    gather.slice_sizes[dim] = 1;
    return b_.Gather(PadWithZeros(sums, dim, 1), b_.Constant(phases.Positions()), gather);
  }

  Instruction* PadWithZeros(Instruction* x, int64_t dim, int64_t count) const {
    std::vector<PadDim> padding(x->shape().rank());
    padding[dim].high = count;
    return b_.Pad(x, b_.Scalar(x->type(), 0), padding);
  }

  const Instruction& op_;
  Builder& b_;
  const ConvolutionAttrs& attrs_;
  const int64_t n_;
  std::vector<Phases> phases_;
};

Instruction* SplitIntoPhases(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kConvolution)) return nullptr;
  const Window& window = op.attrs<ConvolutionAttrs>().window;
  // With fewer results than phases, most of what the phases compute would be thrown away.
  double phases = 1;
  for (const WindowDim& w : window) phases *= PaysToSplit(w) ? w.base_dilation : 1;
  if (phases == 1 || phases > op.shape().element_count()) return nullptr;
  return PhaseSplitter(op, b).Split();
}

}  // namespace

absl::StatusOr<bool> SplitDilatedConvolutions(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(const bool split, RewriteOnce(module, {SplitIntoPhases}));
  // The dense convolutions have other features, and so may run best in another form.
  if (split) HLOJIT_RETURN_IF_ERROR(PrepareDots(module).status());
  return split;
}

}  // namespace hlojit
