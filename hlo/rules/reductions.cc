// Shape rules of the ops that combine many elements: reductions, products and sorts.

#include <algorithm>
#include <limits>

#include "absl/numeric/int128.h"
#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

// How many places the window has along each of `dims`.
absl::StatusOr<DimVector> WindowPositions(const Window& window, DimSpan dims) {
  DimVector positions;
  absl::int128 taps = 1;
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& w = window[d];
    const auto [least, most] = std::minmax({w.size, w.stride, w.base_dilation, w.window_dilation});
    if (least < 1) {
      return InvalidArgument(
          "a window's size, stride and dilations must be at least 1, but one is ", least,
          " in dimension ", d);
    }
    const absl::int128 spread = dims[d] > 0 ? absl::int128(dims[d] - 1) * w.base_dilation + 1 : 0;
    const absl::int128 span = absl::int128(w.size - 1) * w.window_dilation + 1;
    taps *= w.size;
    if (std::max({spread, span, taps}) > kMaxExtent ||
        std::max({most, w.pad_low, w.pad_high}) > kMaxExtent ||
        std::min(w.pad_low, w.pad_high) < -kMaxExtent) {
      return InvalidArgument("the window is too large in dimension ", d);
    }
    const auto room = static_cast<int64_t>(spread + w.pad_low + w.pad_high - span);
    positions.push_back(room < 0 ? 0 : room / w.stride + 1);
  }
  return positions;
}

absl::StatusOr<DimVector> WindowPositions(const Instruction& op) {
  const Window& window = op.attrs<WindowAttrs>().window;
  HLOJIT_RETURN_IF_ERROR(CheckOnePerDim(op, "window", window.size()));
  return WindowPositions(window, op.operand(0)->dims());
}

// The operands are n arrays and their n initial values. Returns the types of the results.
absl::StatusOr<TypeVector> CheckReduction(const Instruction& op) {
  const int count = op.operand_count() / 2;
  if (count == 0 || op.operand_count() % 2 != 0) {
    return InvalidArgument(Name(op.opcode()), " takes n arrays and n initial values, but has ",
                           op.operand_count(), " operands");
  }
  HLOJIT_RETURN_IF_ERROR(CheckSameDims(op, count));
  for (int i = 0; i < count; ++i) {
    HLOJIT_RETURN_IF_ERROR(CheckScalar(op, count + i, op.operand(i)->type(), "the initial value"));
  }
  return CheckReducer(op, *op.callee(), count);
}

// A product has the type that it is declared with, to which its operands are converted.
absl::StatusOr<ElementType> ProductType(const Instruction& op) {
  const auto breadth = [](ElementType type) {
    return IsComplex(type) ? 3 : IsFloat(type) ? 2 : IsInteger(type) ? 1 : 0;
  };
  const ElementType type =
      op.shape().is_array() ? op.type() : Wider(op.operand(0)->type(), op.operand(1)->type());
  for (int i : {0, 1}) {
    if (breadth(op.operand(i)->type()) > breadth(type)) {
      return InvalidArgument(Name(op.opcode()), " cannot give ", Name(type), ", since ",
                             Describe(op, i));
    }
  }
  return type;
}

DimVector Join(DimSpan a, DimSpan b) {
  DimVector joined(a.begin(), a.end());
  joined.insert(joined.end(), b.begin(), b.end());
  return joined;
}

absl::Status CheckConvolutionLabels(const Instruction& op) {
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionDims& d = attrs.dims;
  const auto rank = static_cast<int64_t>(attrs.window.size()) + 2;
  for (int i : {0, 1}) {
    if (op.operand(i)->shape().rank() != rank) {
      return InvalidArgument("a convolution with a window of ", rank - 2,
                             " dimensions takes arrays of rank ", rank, ", but ", Describe(op, i));
    }
  }
  for (const DimVector& labels : {Join({d.input_batch, d.input_feature}, d.input_spatial),
                                  Join({d.kernel_input, d.kernel_output}, d.kernel_spatial),
                                  Join({d.output_batch, d.output_feature}, d.output_spatial)}) {
    if (labels.size() != rank || !CheckDims("dim_labels", labels, rank).ok()) {
      return InvalidArgument("each part of dim_labels must label all ", rank, " dimensions once");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckConvolutionGroups(const Instruction& op) {
  const auto& [window, d, feature_groups, batch_groups] = op.attrs<ConvolutionAttrs>();
  const Shape& input = op.operand(0)->shape();
  const Shape& kernel = op.operand(1)->shape();
  if (std::min(feature_groups, batch_groups) != 1) {
    return InvalidArgument("of feature_group_count=", feature_groups,
                           " and batch_group_count=", batch_groups,
                           ", one must be 1 and the other at least 1");
  }
  if (input.dim(d.input_feature) != absl::int128(kernel.dim(d.kernel_input)) * feature_groups) {
    return InvalidArgument("the input has ", input.dim(d.input_feature),
                           " features, but the kernel takes ", kernel.dim(d.kernel_input),
                           " in each of ", feature_groups, " feature groups");
  }
  if (kernel.dim(d.kernel_output) % (feature_groups * batch_groups) != 0) {
    return InvalidArgument("the kernel's ", kernel.dim(d.kernel_output),
                           " output features do not split into ", feature_groups * batch_groups,
                           " groups");
  }
  if (input.dim(d.input_batch) % batch_groups != 0) {
    return InvalidArgument("the batch of ", input.dim(d.input_batch), " does not split into ",
                           batch_groups, " groups");
  }
  return absl::OkStatus();
}

}  // namespace

Inferred InferReduce(const Instruction& op) {
  HLOJIT_ASSIGN_OR_RETURN(const TypeVector types, CheckReduction(op));
  const Shape& operand = op.operand(0)->shape();
  const DimVector& reduced = op.attrs<DimsAttrs>().dims;
  HLOJIT_RETURN_IF_ERROR(CheckDims("dimensions", reduced, operand.rank()));
  return ArraysOf(types, Pick(operand.dims(), OtherDims(operand.rank(), reduced)));
}

Inferred InferReduceWindow(const Instruction& op) {
  HLOJIT_ASSIGN_OR_RETURN(const TypeVector types, CheckReduction(op));
  HLOJIT_ASSIGN_OR_RETURN(const DimVector positions, WindowPositions(op));
  return ArraysOf(types, positions);
}

Inferred InferSelectAndScatter(const Instruction& op) {
  const ElementType type = op.operand(0)->type();
  HLOJIT_ASSIGN_OR_RETURN(const DimVector positions, WindowPositions(op));
  if (!Compatible(op.operand(1)->shape(), Shape(type, positions))) {
    return InvalidArgument("the source of select-and-scatter has a value for each window, so must ",
                           "be ", Shape(type, positions).ToString(), ", but ", Describe(op, 1));
  }
  HLOJIT_RETURN_IF_ERROR(CheckScalar(op, 2, type, "the initial value"));
  HLOJIT_RETURN_IF_ERROR(CheckScalarParameters(op, *op.callee(0), {type, type}));
  HLOJIT_RETURN_IF_ERROR(CheckReturnsPred(op, *op.callee(0)));
  HLOJIT_RETURN_IF_ERROR(CheckReducer(op, *op.callee(1), 1).status());
  return &op.operand(0)->shape();
}

Inferred InferDot(const Instruction& op) {
  const auto& a = op.attrs<DotAttrs>();
  const Shape& lhs = op.operand(0)->shape();
  const Shape& rhs = op.operand(1)->shape();
  HLOJIT_RETURN_IF_ERROR(CheckDims("lhs_batch_dims with lhs_contracting_dims",
                                   Join(a.lhs_batch, a.lhs_contracting), lhs.rank()));
  HLOJIT_RETURN_IF_ERROR(CheckDims("rhs_batch_dims with rhs_contracting_dims",
                                   Join(a.rhs_batch, a.rhs_contracting), rhs.rank()));
  const auto check_pairs = [&](absl::string_view role, DimSpan left, DimSpan right) {
    if (Pick(lhs.dims(), left) == Pick(rhs.dims(), right)) return absl::OkStatus();
    return InvalidArgument("the ", role, " dimensions of dot, ", List(left), " and ", List(right),
                           ", differ in size: ", Describe(op, 0), ", ", Describe(op, 1));
  };
  HLOJIT_RETURN_IF_ERROR(check_pairs("batch", a.lhs_batch, a.rhs_batch));
  HLOJIT_RETURN_IF_ERROR(check_pairs("contracting", a.lhs_contracting, a.rhs_contracting));
  HLOJIT_ASSIGN_OR_RETURN(const ElementType type, ProductType(op));
  const DimVector left = Join(a.lhs_batch, OtherDims(lhs.rank(), a.lhs_batch, a.lhs_contracting));
  const DimVector right = OtherDims(rhs.rank(), a.rhs_batch, a.rhs_contracting);
  return Shape(type, Join(Pick(lhs.dims(), left), Pick(rhs.dims(), right)));
}

Inferred InferConvolution(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckConvolutionLabels(op));
  HLOJIT_RETURN_IF_ERROR(CheckConvolutionGroups(op));
  const auto& [window, d, feature_groups, batch_groups] = op.attrs<ConvolutionAttrs>();
  const Shape& input = op.operand(0)->shape();
  const Shape& kernel = op.operand(1)->shape();
  const DimVector taps = Pick(kernel.dims(), d.kernel_spatial);
  if (!std::ranges::equal(window, taps, {}, &WindowDim::size)) {
    return InvalidArgument("the window's size must be the kernel's, ", List(taps), ": ",
                           Describe(op, 1));
  }
  HLOJIT_ASSIGN_OR_RETURN(const DimVector positions,
                          WindowPositions(window, Pick(input.dims(), d.input_spatial)));
  HLOJIT_ASSIGN_OR_RETURN(const ElementType type, ProductType(op));
  DimVector dims(input.rank());
  dims[d.output_batch] = input.dim(d.input_batch) / batch_groups;
  dims[d.output_feature] = kernel.dim(d.kernel_output);
  for (size_t i = 0; i < positions.size(); ++i) dims[d.output_spatial[i]] = positions[i];
  return Shape(type, dims);
}

Inferred InferSort(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckMinOperandCount(op, 1));
  HLOJIT_RETURN_IF_ERROR(CheckSameDims(op, op.operand_count()));
  const Shape& keys = op.operand(0)->shape();
  HLOJIT_RETURN_IF_ERROR(CheckOneDim(op, op.attrs<SortAttrs>().dims, keys.rank()));
  TypeVector types;
  TypeVector pairs;
  for (const Instruction* operand : op.operands()) {
    types.push_back(operand->type());
    pairs.insert(pairs.end(), 2, operand->type());
  }
  HLOJIT_RETURN_IF_ERROR(CheckScalarParameters(op, *op.callee(), pairs));
  HLOJIT_RETURN_IF_ERROR(CheckReturnsPred(op, *op.callee()));
  return ArraysOf(types, keys.dims());
}

Inferred InferTopK(const Instruction& op) {
  const ElementType type = op.operand(0)->type();
  DimVector dims = op.operand(0)->dims();
  const int64_t k = op.attrs<TopKAttrs>().k;
  if (IsComplex(type)) return InvalidArgument("topk needs real numbers, but ", Describe(op, 0));
  if (dims.empty() || k < 0 || k > dims.back()) {
    return InvalidArgument("topk cannot take k=", k,
                           " elements of the last dimension: ", Describe(op, 0));
  }
  if (dims.back() > std::numeric_limits<int32_t>::max()) {
    return InvalidArgument("topk gives s32 indices, but ", Describe(op, 0));
  }
  dims.back() = k;
  return ArraysOf({type, ElementType::kS32}, dims);
}

}  // namespace hlojit::rules
