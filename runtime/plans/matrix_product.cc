// Describes a dot or a convolution as C[row, column] = sum over depth of A[row, depth] * B[depth,
// column], without moving any data. Each of those three axes stands for some of the operand's
// dimensions, as a list of sizes and strides.
//
// In a 3 x 3 convolution of [8,32,32,16] to 64 features, the rows are the output's positions in all
// 8 images, the depth is the 3 * 3 * 16 elements under the window, and the columns are the 64
// features. With one output feature that would leave most lanes idle. So if the input is
// [8,16,32,32], the kernel is A instead, the columns are the 32 positions along the width, and each
// line of each image is a batch.
#include "hlojit/runtime/plans/matrix_product.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/library_ops.h"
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
      if (outer.stride == dim.stride * dim.size) {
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

bool HasStride(const Axis& axis, int64_t stride) {
  return axis.rank == 1 && (axis.dims[0].size == 1 || axis.dims[0].stride == stride);
}

Dims AllDims(DimSpan sizes) {
  const DimVector strides = RowMajorStrides(sizes);
  Dims dims;
  for (size_t d = 0; d < sizes.size(); ++d) dims.push_back({sizes[d], strides[d]});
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
  const Dims dims = AllDims(dot.operand(index)->dims());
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

// Whether some window covers padding or a hole.
bool ReadsPadding(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    const WindowDim& w = attrs.window[i];
    const int64_t reach = WindowReach(w, convolution.shape().dim(attrs.dims.output_spatial[i]));
    const int64_t size = convolution.operand(0)->shape().dim(attrs.dims.input_spatial[i]);
    if (w.base_dilation > 1 || w.pad_low > 0 || reach - w.pad_low > size) return true;
  }
  return false;
}

// The sizes of the padded copy of the input. It holds just what lies under the windows.
DimVector PaddedSizes(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  DimVector sizes = convolution.operand(0)->dims();
  for (size_t w = 0; w < attrs.window.size(); ++w) {
    sizes[attrs.dims.input_spatial[w]] =
        WindowReach(attrs.window[w], convolution.shape().dim(attrs.dims.output_spatial[w]));
  }
  return sizes;
}

gemm::Padding DescribePadding(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const Shape& input = convolution.operand(0)->shape();
  const int64_t width = ByteWidth(input.type());
  const DimVector strides = RowMajorStrides(input.dims());
  const DimVector padded_sizes = PaddedSizes(convolution);
  const DimVector padded_strides = RowMajorStrides(padded_sizes);
  gemm::Padding padding{.rank = input.rank() + 1};
  for (int64_t d = 0; d < input.rank(); ++d) {
    padding.dims[d] = {.size = input.dim(d),
                       .stride = strides[d] * width,
                       .padded_stride = padded_strides[d] * width};
  }
  padding.dims[input.rank()] = {.size = width};
  for (size_t w = 0; w < attrs.window.size(); ++w) {
    const int64_t d = attrs.dims.input_spatial[w];
    gemm::PaddedDim& dim = padding.dims[d];
    dim.dilation = attrs.window[w].base_dilation;
    // Past these ends all is padding anyway, and in bytes the edge might overflow.
    dim.low = std::clamp(attrs.window[w].pad_low, -dim.size * dim.dilation, padded_sizes[d]);
  }
  // A last dimension that is copied whole merges with the one before it into longer runs of bytes.
  for (; padding.rank > 1; --padding.rank) {
    const gemm::PaddedDim& last = padding.dims[padding.rank - 1];
    gemm::PaddedDim& outer = padding.dims[padding.rank - 2];
    if (last.low != 0 || last.size != outer.padded_stride || outer.dilation > 1) break;
    outer = {.size = outer.size * last.size, .low = outer.low * last.size};
  }
  return padding;
}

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

// The elements under each window. Sets `positions` to how each dimension of the result, but for the
// features, moves the window.
Factor PatchFactor(const Instruction& convolution, DimSpan depth_order, Dims& positions) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionDims& labels = attrs.dims;
  Factor factor = NewFactor(convolution, 0);
  gemm::Operand& operand = factor.operand;
  operand.is_padded = ReadsPadding(convolution);
  const DimVector sizes =
      operand.is_padded ? PaddedSizes(convolution) : convolution.operand(0)->dims();
  operand.element_count = Product(sizes);
  Dims dims = AllDims(sizes);
  operand.group_stride = SplitIntoGroups(dims[labels.input_feature], attrs.feature_groups) +
                         SplitIntoGroups(dims[labels.input_batch], attrs.batch_groups);
  positions.resize(dims.size());
  positions[labels.output_batch] = dims[labels.input_batch];
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    const WindowDim& w = attrs.window[i];
    Dim& dim = dims[labels.input_spatial[i]];
    if (!operand.is_padded) operand.origin -= w.pad_low * dim.stride;
    const int64_t d = labels.output_spatial[i];
    positions[d] = {convolution.shape().dim(d), dim.stride * w.stride};
    dim = {w.size, dim.stride * w.window_dilation};
  }
  factor.depth =
      PickAxis(dims, Pick(Contracted(labels.input_spatial, labels.input_feature), depth_order));
  return factor;
}

Factor KernelFactor(const Instruction& convolution, DimSpan depth_order) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionDims& labels = attrs.dims;
  Factor factor = NewFactor(convolution, 1);
  Dims dims = AllDims(convolution.operand(1)->dims());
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
  const int64_t groups = attrs.feature_groups * attrs.batch_groups;
  Dims positions;
  Factor patches = PatchFactor(convolution, order, positions);
  Factor kernel = KernelFactor(convolution, order);
  const gemm::Padding padding =
      patches.operand.is_padded ? DescribePadding(convolution) : gemm::Padding();
  if (attrs.dims.output_feature == convolution.shape().rank() - 1) {
    patches.free = MakeAxis(positions);
    return {.a = patches, .b = kernel, .groups = groups, .padding = padding};
  }

  // The last dimension gives the columns. The others, and the groups, are batches.
  patches.free = MakeAxis({positions.back()});
  positions.resize(attrs.dims.output_feature);
  const int64_t lines = Size(MakeAxis(positions));
  positions.push_back({groups, patches.operand.group_stride});
  patches.operand.batch = MakeAxis(positions);
  kernel.operand.batch = MakeAxis({{lines, 0}, {groups, kernel.operand.group_stride}});
  return {.a = kernel, .b = patches, .padding = padding};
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
  oriented.is_matrix =
      oriented.outer.rank == 1 && RunLength(oriented.inner) == Size(oriented.inner);
  return oriented;
}

bool Factor::IsDenseByRows() const {
  return IsDenseByBatches() && HasStride(depth, 1) && HasStride(free, Size(depth));
}

bool Factor::IsDenseByBatches() const {
  const int64_t matrix_size = Size(free) * Size(depth);
  return !operand.is_padded && operand.origin == 0 && HasStride(operand.batch, matrix_size) &&
         Size(operand.batch) * matrix_size == operand.element_count;
}

int64_t Factor::PanelWidth() const {
  const int64_t width = RunLength(free);
  const bool is_panels = free.rank == 2 && HasStride(depth, width) &&
                         free.dims[0].stride == Size(depth) * width &&
                         Size(free) * Size(depth) == operand.element_count;
  return is_panels ? width : 0;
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
