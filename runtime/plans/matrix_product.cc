// Describes a dot or a convolution as C[row, column] = sum over depth of A[row, depth] * B[depth,
// column], without moving any data. Each of those three axes stands for some of the operand's
// dimensions, as a list of sizes and strides.
//
// In a 3 x 3 convolution of [8,32,32,16] to 64 features, the rows are the output's positions in all
// 8 images, the depth is the 3 * 3 * 16 elements under the window, and the columns are the 64
// features.
#include "hlojit/runtime/plans/matrix_product.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

using gemm::Axis;
using gemm::Dim;
using Dims = std::vector<Dim>;

// Drops dimensions of size 1, and merges those that continue each other.
Axis MakeAxis(const Dims& dims) {
  Axis axis{.rank = 0};
  for (Dim dim : dims) {
    if (dim.size == 1) continue;
    if (axis.rank > 0) {
      const Dim& outer = axis.dims[axis.rank - 1];
      if (outer.stride == dim.stride * dim.size && outer.step == dim.step * dim.size &&
          outer.window == dim.window) {
        dim.size *= outer.size;
        --axis.rank;
      }
    }
    HLOJIT_CHECK(axis.rank < gemm::kMaxDims);
    axis.dims[axis.rank++] = dim;
  }
  axis.rank = std::max<int64_t>(axis.rank, 1);
  return axis;
}

int64_t Size(const Axis& axis) {
  int64_t size = 1;
  for (int64_t d = 0; d < axis.rank; ++d) size *= axis.dims[d].size;
  return size;
}

Dims AllDims(const Shape& shape) {
  const DimVector strides = RowMajorStrides(shape.dims());
  Dims dims;
  for (int64_t d = 0; d < shape.rank(); ++d) dims.push_back({shape.dim(d), strides[d]});
  return dims;
}

Axis PickAxis(const Dims& dims, DimSpan positions) {
  Dims picked;
  for (int64_t position : positions) picked.push_back(dims[position]);
  return MakeAxis(picked);
}

// The order of contracted dimensions in which an operand that has them at `positions` is read
// from front to back.
DimVector MemoryOrder(DimSpan positions) {
  DimVector order = Sequence(positions.size());
  absl::c_sort(order, [&](int64_t i, int64_t j) { return positions[i] < positions[j]; });
  return order;
}

gemm::Storage StorageOf(ElementType type) {
  switch (type) {
    case ElementType::kF32:
      return gemm::Storage::kF32;
    case ElementType::kF64:
      return gemm::Storage::kF64;
    case ElementType::kS32:
      return gemm::Storage::kS32;
    case ElementType::kBF16:
      return gemm::Storage::kBf16;
    case ElementType::kF16:
      return gemm::Storage::kF16;
    case ElementType::kS8:
      return gemm::Storage::kS8;
    default:
      HLOJIT_UNREACHABLE();
  }
}

Factor NewFactor(const Instruction& product, int index) {
  const Shape& shape = product.operand(index)->shape();
  return {.index = index,
          .type = shape.type(),
          .operand = {.storage = StorageOf(shape.type()), .element_count = shape.element_count()}};
}

Factor DotFactor(const Instruction& dot, int index, DimSpan batch, DimSpan contracting) {
  const Dims dims = AllDims(dot.operand(index)->shape());
  Factor factor = NewFactor(dot, index);
  factor.operand.batch = PickAxis(dims, batch);
  factor.free = PickAxis(dims, OtherDims(dims.size(), batch, contracting));
  factor.depth = PickAxis(dims, contracting);
  return factor;
}

MatrixProduct DescribeDot(const Instruction& dot) {
  const auto& attrs = dot.attrs<DotAttrs>();
  const bool lhs_is_larger =
      dot.operand(0)->shape().byte_size() >= dot.operand(1)->shape().byte_size();
  const DimVector order =
      MemoryOrder(lhs_is_larger ? attrs.lhs_contracting : attrs.rhs_contracting);
  return {.a = DotFactor(dot, 0, attrs.lhs_batch, Pick(attrs.lhs_contracting, order)),
          .b = DotFactor(dot, 1, attrs.rhs_batch, Pick(attrs.rhs_contracting, order))};
}

// A convolution's input, whose dimensions both the depth and the rows count through.
struct Patches {
  Dims taps, outputs;
  int64_t channel_dim;  // The last dimension, if that is whole and not spatial; otherwise -1.
  gemm::Operand& operand;

  // Slides window `w` along dimension `d`.
  void Slide(const WindowDim& window, int64_t w, int64_t d, int64_t output_size) {
    const Dim whole = taps[d];
    const bool has_holes = window.base_dilation > 1;
    const int64_t stride = has_holes ? 0 : whole.stride;
    taps[d] = {window.size, stride * window.window_dilation};
    outputs[d] = {output_size, stride * window.stride};
    operand.origin -= stride * window.pad_low;
    if (!has_holes && window.pad_low <= 0 && window.pad_high <= 0) return;

    // If only channels lie inside this dimension, its coordinate counts those too. Neighbouring
    // taps then merge with the channels into one long run.
    int64_t scale = 1;
    if (!has_holes && d + 1 == channel_dim) {
      scale = whole.stride;
      taps[channel_dim] = outputs[channel_dim] = {scale, 1, w, 1};
    }
    taps[d].window = outputs[d].window = w;
    taps[d].step = window.window_dilation * scale;
    outputs[d].step = window.stride * scale;
    operand.windows[w] = {.origin = -window.pad_low * scale,
                          .extent = ((whole.size - 1) * window.base_dilation + 1) * scale,
                          .dilation = window.base_dilation,
                          .stride = whole.stride};
    operand.has_padding = 1;
    operand.has_holes |= has_holes;
  }
};

// The dimensions of a convolution's input or kernel that are contracted.
DimVector Contracted(const DimVector& spatial, int64_t feature) {
  DimVector dims = spatial;
  dims.push_back(feature);
  return dims;
}

// Keeps one group's share of a dimension, and returns the distance to the next group's.
int64_t SplitIntoGroups(Dim& dim, int64_t groups) {
  dim.size /= groups;
  return groups > 1 ? dim.size * dim.stride : 0;
}

Factor PatchFactor(const Instruction& convolution, DimSpan depth_order) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionDims& labels = attrs.dims;
  Factor factor = NewFactor(convolution, 0);
  Dims dims = AllDims(convolution.operand(0)->shape());
  factor.operand.group_stride = SplitIntoGroups(dims[labels.input_feature], attrs.feature_groups) +
                                SplitIntoGroups(dims[labels.input_batch], attrs.batch_groups);
  const int64_t last = std::ssize(dims) - 1;
  const bool ends_in_channels =
      factor.operand.group_stride == 0 && !absl::c_linear_search(labels.input_spatial, last);
  Patches patches{dims, dims, ends_in_channels ? last : -1, factor.operand};
  DimVector row_dims(last);  // The input's dimension for each of the result's but the features.
  row_dims[labels.output_batch] = labels.input_batch;
  for (size_t w = 0; w < attrs.window.size(); ++w) {
    row_dims[labels.output_spatial[w]] = labels.input_spatial[w];
    patches.Slide(attrs.window[w], w, labels.input_spatial[w],
                  convolution.shape().dim(labels.output_spatial[w]));
  }
  factor.free = PickAxis(patches.outputs, row_dims);
  factor.depth = PickAxis(
      patches.taps, Pick(Contracted(labels.input_spatial, labels.input_feature), depth_order));
  return factor;
}

Factor KernelFactor(const Instruction& convolution, DimSpan depth_order) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionDims& labels = attrs.dims;
  Factor factor = NewFactor(convolution, 1);
  Dims dims = AllDims(convolution.operand(1)->shape());
  factor.operand.group_stride =
      SplitIntoGroups(dims[labels.kernel_output], attrs.feature_groups * attrs.batch_groups);
  for (size_t w = 0; w < attrs.window.size(); ++w) {
    if (!attrs.window[w].reversed) continue;
    Dim& dim = dims[labels.kernel_spatial[w]];
    factor.operand.origin += (dim.size - 1) * dim.stride;
    dim.stride = -dim.stride;
  }
  factor.free = PickAxis(dims, {labels.kernel_output});
  factor.depth =
      PickAxis(dims, Pick(Contracted(labels.kernel_spatial, labels.kernel_input), depth_order));
  return factor;
}

MatrixProduct DescribeConvolution(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const DimVector order =
      MemoryOrder(Contracted(attrs.dims.input_spatial, attrs.dims.input_feature));
  return {.a = PatchFactor(convolution, order),
          .b = KernelFactor(convolution, order),
          .groups = attrs.feature_groups * attrs.batch_groups};
}

}  // namespace

int64_t Factor::RunLength(const Axis& axis) {
  const Dim& last = axis.dims[axis.rank - 1];
  return last.stride == 1 ? last.size : 1;
}

gemm::Operand Factor::Oriented(bool depth_is_inner) const {
  gemm::Operand oriented = operand;
  oriented.depth_is_inner = depth_is_inner;
  oriented.inner = depth_is_inner ? depth : free;
  oriented.outer = depth_is_inner ? free : depth;
  oriented.is_matrix = !operand.has_padding && oriented.outer.rank == 1 &&
                       RunLength(oriented.inner) == Size(oriented.inner);
  return oriented;
}

bool Factor::IsDenseByRows() const {
  const auto has_stride = [](const Axis& axis, int64_t stride) {
    return axis.rank == 1 && (axis.dims[0].size == 1 || axis.dims[0].stride == stride);
  };
  const int64_t matrix_size = Size(free) * Size(depth);
  return !operand.has_padding && operand.origin == 0 && has_stride(depth, 1) &&
         has_stride(free, Size(depth)) && has_stride(operand.batch, matrix_size) &&
         Size(operand.batch) * matrix_size == operand.element_count;
}

MatrixProduct AsMatrixProduct(const Instruction& instruction) {
  MatrixProduct product =
      instruction.is(Opcode::kDot) ? DescribeDot(instruction) : DescribeConvolution(instruction);
  product.type = instruction.type();
  product.batches = Size(product.a.operand.batch);
  product.rows = Size(product.a.free);
  product.columns = Size(product.b.free);
  product.depth = Size(product.a.depth);
  return product;
}

}  // namespace hlojit
