#include "hlojit/tools/lab/simulation/running_sums.h"

#include <functional>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using lowering::ReadAt;
using lowering::Values;

constexpr ElementType kWide = ElementType::kF64;

// `term` makes the k-th, with the result's elements in order, from the loop's copies of `inputs`.
struct Terms {
  int64_t count;
  Values inputs;
  std::function<Expr(Builder&, Expr k, InstructionSpan inputs)> term;
};

DimVector Join(DimVector dims, DimSpan middle, DimSpan last = {}) {
  dims.insert(dims.end(), middle.begin(), middle.end());
  dims.insert(dims.end(), last.begin(), last.end());
  return dims;
}

Expr WideRow(Builder& b, Instruction* array, Expr k) {
  return Expr(b, ReadAt(b, array, k.get())).Convert(kWide);
}

Terms OfReduce(Builder& b, const Instruction& op, Instruction* x) {
  DimVector reduced = op.attrs<DimsAttrs>().dims;
  std::ranges::sort(reduced);
  const int64_t count = Product(Pick(x->dims(), reduced));
  x = b.Transpose(x, Join(reduced, OtherDims(x->shape().rank(), reduced)));
  return {count,
          {b.Reshape(x, {count, op.shape().element_count()})},
          [](Builder& b, Expr k, InstructionSpan in) { return WideRow(b, in[0], k); }};
}

Terms OfDot(Builder& b, const Instruction& op, InstructionSpan operands) {
  Instruction* lhs = b.Transpose(AsMatrices(b, op, 0, operands[0]), {2, 0, 1});
  Instruction* rhs = b.Transpose(AsMatrices(b, op, 1, operands[1]), {2, 0, 1});
  const DimVector dims = {lhs->dims()[1], lhs->dims()[2], rhs->dims()[2]};
  return {lhs->dims()[0], {lhs, rhs}, [dims](Builder& b, Expr k, InstructionSpan in) {
            return WideRow(b, in[0], k).Broadcast(dims, {0, 1}) *
                   WideRow(b, in[1], k).Broadcast(dims, {0, 2});
          }};
}

// What each of the `outputs` windows holds at its k-th tap.
Terms OfWindows(Builder& b, Instruction* x, const Window& window, const DimVector& outputs) {
  std::vector<PadDim> padding;
  int64_t count = 1;
  for (const WindowDim& dim : window) {
    padding.push_back({dim.pad_low, dim.pad_high, dim.base_dilation - 1});
    count *= dim.size;
  }
  const auto tap = [=](Builder& b, Expr k, InstructionSpan in) {
    Values starts(window.size());
    DimVector extents(window.size());
    std::vector<SliceDim> strides(window.size());
    for (size_t d = window.size(); d-- > 0; k = k / window[d].size) {
      starts[d] = (k % window[d].size * window[d].window_dilation).get();
      extents[d] = (outputs[d] - 1) * window[d].stride + 1;
      strides[d] = {0, extents[d], window[d].stride};
    }
    return Expr(b, b.Slice(b.DynamicSlice(in[0], starts, extents), strides)).Convert(kWide);
  };
  return {count, {b.Pad(x, b.Scalar(x->type(), 0), padding)}, tap};
}

// The taps go in the order of the spatial dimensions, and within each the input features.
Terms OfConvolution(Builder& b, const Instruction& op, InstructionSpan operands) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionDims& dims = attrs.dims;
  DimVector reversed;
  for (size_t d = 0; d < attrs.window.size(); ++d) {
    if (attrs.window[d].reversed) reversed.push_back(dims.kernel_spatial[d]);
  }
  Instruction* kernel =
      b.Transpose(b.Reverse(operands[1], reversed),
                  Join(dims.kernel_spatial, {dims.kernel_input, dims.kernel_output}));
  Instruction* input =
      b.Transpose(operands[0], Join({dims.input_batch}, dims.input_spatial, {dims.input_feature}));
  const DimVector order = Join({dims.output_batch}, dims.output_spatial, {dims.output_feature});
  const DimVector result = Pick(op.dims(), order);

  // A group of input features is one more dimension of the window.
  const int64_t depth = operands[1]->dims()[dims.kernel_input];
  Window window = attrs.window;
  window.insert(window.begin(), WindowDim{});
  window.push_back({.size = depth, .stride = depth});
  DimVector outputs = result;
  outputs.front() *= attrs.batch_groups;
  outputs.back() = attrs.feature_groups;
  Terms terms = OfWindows(b, input, window, outputs);
  terms.inputs.push_back(b.Reshape(kernel, {terms.count, result.back()}));

  const int64_t places = Product(result) / result.back();
  const int64_t groups = attrs.batch_groups * attrs.feature_groups;
  const DimVector by_group = {attrs.batch_groups, places, attrs.feature_groups};
  terms.term = [=, tap = terms.term](Builder& b, Expr k, InstructionSpan in) {
    const Expr x(b, b.Transpose(tap(b, k, in).Reshape(by_group).get(), {1, 0, 2}));
    const Expr product = x.Reshape({places, groups})
                             .Broadcast({places, groups, result.back() / groups}, {0, 1})
                             .Reshape(result) *
                         WideRow(b, in[1], k).Broadcast(result, {std::ssize(result) - 1});
    return Expr(b, b.Transpose(product.get(), Inverse(order)));
  };
  return terms;
}

Terms TermsOf(Builder& b, const Instruction& op, InstructionSpan operands) {
  if (op.is(Opcode::kDot)) return OfDot(b, op, operands);
  if (op.is(Opcode::kConvolution)) return OfConvolution(b, op, operands);
  if (op.is(Opcode::kReduce)) return OfReduce(b, op, operands[0]);
  return OfWindows(b, operands[0], op.attrs<WindowAttrs>().window, op.dims());
}

}  // namespace

Instruction* RunningSum(Builder& b, const Instruction& op, InstructionSpan operands,
                        absl::FunctionRef<Expr(Expr)> round) {
  const Terms terms = TermsOf(b, op, operands);
  const Expr start(b, IsProduct(op) ? b.Scalar(kWide, 0) : b.Convert(operands[1], kWide));
  const auto add = [&](Builder& b, Expr k, InstructionSpan inputs, InstructionSpan total) {
    const Expr sum = Expr(b, total[0]) + terms.term(b, k, inputs).Reshape(op.dims());
    return Values{round(sum).get()};
  };
  return lowering::ForLoop(b, terms.count, terms.inputs, {round(start).Broadcast(op.dims()).get()},
                           add)[0];
}

}  // namespace hlojit
