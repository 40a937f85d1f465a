// dot and convolution. Floats are summed in f64, and integers modulo 2^64.

#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include "hlojit/hlo/eval/arrays.h"
#include "hlojit/hlo/eval/ops.h"
#include "hlojit/hlo/eval/pairwise_fold.h"

namespace hlojit::eval {
namespace {

using enum ElementType;

// A float operand keeps its value; any other is converted to the result's type first.
template <typename T>
std::vector<T> Factors(const Literal& operand, ElementType result_type) {
  std::vector<T> factors(operand.shape().element_count());
  for (int64_t i = 0; i < factors.size(); ++i) {
    const Element x = Get(operand, i);
    if constexpr (std::is_floating_point_v<T>) {
      factors[i] = static_cast<T>((IsFloat(x.type) ? x : x.To(result_type)).Number());
    } else {
      factors[i] = x.To(result_type).bits;
    }
  }
  return factors;
}

// Converting to pred asks whether any product was true.
Element Total(const Instruction&, uint64_t sum) { return {kU64, sum}; }

// A narrow float is rounded from an f32 total.
Element Total(const Instruction& op, double sum) {
  const bool in_f64 =
      op.type() == kF64 || op.operand(0)->type() == kF64 || op.operand(1)->type() == kF64;
  return Element::FromNumber(in_f64 ? kF64 : kF32, sum);
}

template <typename T>
Literal DotIn(const Instruction& op, const Literal& lhs, const Literal& rhs) {
  const auto& a = op.attrs<DotAttrs>();
  const std::vector<T> x = Factors<T>(lhs, op.type());
  const std::vector<T> y = Factors<T>(rhs, op.type());
  const Shape& left = lhs.shape();
  const Shape& right = rhs.shape();
  const auto x_batches = PositionsAlong(left, a.lhs_batch);
  const auto y_batches = PositionsAlong(right, a.rhs_batch);
  const auto x_terms = PositionsAlong(left, a.lhs_contracting);
  const auto y_terms = PositionsAlong(right, a.rhs_contracting);
  const auto rows = PositionsAlong(left, OtherDims(left.rank(), a.lhs_batch, a.lhs_contracting));
  const auto columns =
      PositionsAlong(right, OtherDims(right.rank(), a.rhs_batch, a.rhs_contracting));
  Literal result(op.shape());
  int64_t position = 0;
  for (size_t b = 0; b < x_batches.size(); ++b) {
    for (int64_t row : rows) {
      for (int64_t column : columns) {
        PairwiseFold sum(T{0}, std::plus<T>());
        for (size_t k = 0; k < x_terms.size(); ++k) {
          sum.Add(x[x_batches[b] + row + x_terms[k]] * y[y_batches[b] + column + y_terms[k]]);
        }
        Set(result, position++, Total(op, sum.Total()));
      }
    }
  }
  return result;
}

template <typename T>
Literal ConvolutionIn(const Instruction& op, const Literal& input, const Literal& kernel) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionDims& d = attrs.dims;
  const std::vector<T> x = Factors<T>(input, op.type());
  const std::vector<T> y = Factors<T>(kernel, op.type());
  const DimVector x_strides = RowMajorStrides(input.shape().dims());
  const DimVector y_strides = RowMajorStrides(kernel.shape().dims());
  const DimVector taps = Pick(kernel.shape().dims(), d.kernel_spatial);
  const int64_t features = kernel.shape().dim(d.kernel_input);
  const int64_t outputs_per_group =
      op.shape().dim(d.output_feature) / (attrs.feature_groups * attrs.batch_groups);
  Literal result(op.shape());
  ForEachIndex(op.dims(), [&](DimSpan index, int64_t position) {
    const int64_t group = index[d.output_feature] / outputs_per_group;
    const int64_t batch =
        index[d.output_batch] + group % attrs.batch_groups * op.shape().dim(d.output_batch);
    const int64_t first_feature = group % attrs.feature_groups * features;
    PairwiseFold sum(T{0}, std::plus<T>());
    ForEachIndex(taps, [&](DimSpan tap, int64_t) {
      int64_t x_at = batch * x_strides[d.input_batch] + first_feature * x_strides[d.input_feature];
      int64_t y_at = index[d.output_feature] * y_strides[d.kernel_output];
      for (size_t s = 0; s < tap.size(); ++s) {
        const WindowDim& w = attrs.window[s];
        const std::optional<int64_t> at =
            TapIndex(w, index[d.output_spatial[s]], tap[s], input.shape().dim(d.input_spatial[s]));
        if (!at) return;
        x_at += *at * x_strides[d.input_spatial[s]];
        y_at += (w.reversed ? w.size - 1 - tap[s] : tap[s]) * y_strides[d.kernel_spatial[s]];
      }
      for (int64_t f = 0; f < features; ++f) {
        sum.Add(x[x_at + f * x_strides[d.input_feature]] * y[y_at + f * y_strides[d.kernel_input]]);
      }
    });
    Set(result, position, Total(op, sum.Total()));
  });
  return result;
}

}  // namespace

Literal Dot(const Instruction& op, const Literal& lhs, const Literal& rhs) {
  return IsFloat(op.type()) ? DotIn<double>(op, lhs, rhs) : DotIn<uint64_t>(op, lhs, rhs);
}

Literal Convolution(const Instruction& op, const Literal& input, const Literal& kernel) {
  return IsFloat(op.type()) ? ConvolutionIn<double>(op, input, kernel)
                            : ConvolutionIn<uint64_t>(op, input, kernel);
}

}  // namespace hlojit::eval
