#include "hlojit/hlo/analysis/library_ops.h"

#include <algorithm>
#include <cstdint>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/integers.h"

namespace hlojit {
namespace {

// What the routines' parameters have room for. Of 32 dimensions, the free ones merge into 16 runs.
constexpr int64_t kMaxOperandRank = 32;
constexpr size_t kMaxAxisRank = 16;
constexpr size_t kMaxSpatialRank = 3;

// A dot with a matrix this small on one side, such as a rotation of many points, is a few
// multiply-adds for each element of the other. Unrolled, those take less time than packing.
constexpr int64_t kMaxUnrolledMatrix = 16;
// If an operand's batches lie side by side, the routine has to pick out each element, which takes
// as long as so many multiplications do in a loop whose vectors run along the batch.
constexpr double kMultiplicationsPerPick = 8;
// The routine pads a convolution's input in memory. That must not take much more room than the
// input, or than all its windows side by side.
constexpr double kMaxPaddingGrowth = 2;
// The most lanes of f32 that a vector unit has. The choice is the same for all, as is the HLO.
constexpr int64_t kLanes = 16;

bool WidensTo(ElementType operand, ElementType result) {
  using enum ElementType;
  switch (result) {
    case kF32:
      return operand == kF32 || operand == kBF16 || operand == kF16;
    case kF64:
      return operand == kF64 || operand == kF32;
    case kS32:
      return operand == kS32 || operand == kS8;
    default:
      return false;
  }
}

bool HasLibraryOperands(const Instruction& product) {
  return product.shape().element_count() > 0 &&
         absl::c_all_of(product.operands(), [&](const Instruction* operand) {
           return WidensTo(operand->type(), product.type()) &&
                  operand->shape().rank() <= kMaxOperandRank &&
                  operand->shape().element_count() > 0;
         });
}

bool EndsInLongBatch(DimSpan dims, DimSpan batch) {
  return absl::c_linear_search(batch, std::ssize(dims) - 1) && dims.back() > kShortAxis;
}

bool IsLibraryDot(const Instruction& dot) {
  if (!HasLibraryOperands(dot)) return false;
  const auto& attrs = dot.attrs<DotAttrs>();
  if (std::max(attrs.lhs_batch.size(), attrs.lhs_contracting.size()) > kMaxAxisRank) return false;
  const DimVector& lhs = dot.operand(0)->dims();
  const int64_t batch = Product(Pick(lhs, attrs.lhs_batch));
  const int64_t depth = Product(Pick(lhs, attrs.lhs_contracting));
  const int64_t rows = Product(lhs) / batch / depth;
  const int64_t columns = Product(dot.dims()) / batch / rows;
  if (depth == 1 || rows * columns == 1) return false;  // An elementwise op, or a plain sum.
  if (std::min(rows, columns) * depth <= kMaxUnrolledMatrix) return false;
  const bool is_small = Product(lhs) * columns <= kProducts.max_fused_matrix;
  if (std::min(rows, columns) == 1 && (depth < kProducts.min_vector_depth || is_small))
    return false;
  const double multiplications = static_cast<double>(rows * columns) * depth;
  if (EndsInLongBatch(lhs, attrs.lhs_batch) &&
      EndsInLongBatch(dot.operand(1)->dims(), attrs.rhs_batch) &&
      multiplications <= kMultiplicationsPerPick * ((rows + columns) * depth + rows * columns)) {
    return false;
  }
  return multiplications >= kProducts.min_multiplications;
}

double PaddedSize(const Instruction& convolution) {
  const auto& [window, labels, feature_groups, batch_groups] =
      convolution.attrs<ConvolutionAttrs>();
  const Shape& input = convolution.operand(0)->shape();
  double size = input.dim(labels.input_batch) * input.dim(labels.input_feature);
  for (size_t w = 0; w < window.size(); ++w) {
    size *= WindowReach(window[w], convolution.shape().dim(labels.output_spatial[w]));
  }
  return size;
}

// The dimension of the result whose neighbours have their windows side by side in memory, or -1.
int64_t ContiguousPositions(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  // Windows are read from a padded copy, in which a dimension of one element may have more.
  DimVector longest = convolution.operand(0)->dims();
  for (size_t w = 0; w < attrs.window.size(); ++w) {
    int64_t& size = longest[attrs.dims.input_spatial[w]];
    size = std::max(
        {size, attrs.window[w].size, convolution.shape().dim(attrs.dims.output_spatial[w])});
  }
  int64_t minor = std::ssize(longest) - 1;
  while (minor > 0 && longest[minor] == 1) --minor;
  for (size_t w = 0; w < attrs.window.size(); ++w) {
    if (attrs.dims.input_spatial[w] == minor && attrs.window[w].stride == 1) {
      return attrs.dims.output_spatial[w];
    }
  }
  return -1;
}

double ShareOfLanesUsed(int64_t size) {
  return static_cast<double>(size) / static_cast<double>(CeilDiv(size, kLanes) * kLanes);
}

}  // namespace

DimVector LibraryMinorDims(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  if (!HasLibraryOperands(convolution) || attrs.window.size() > kMaxSpatialRank) return {};
  const Shape& kernel = convolution.operand(1)->shape();
  const int64_t groups = attrs.feature_groups * attrs.batch_groups;
  const int64_t inputs = kernel.dim(attrs.dims.kernel_input);
  const int64_t outputs = kernel.dim(attrs.dims.kernel_output) / groups;
  if (attrs.feature_groups > 1 && inputs == 1) return {};  // Depthwise.
  const int64_t depth = kernel.element_count() / groups / outputs;
  const double multiplications =
      static_cast<double>(convolution.shape().element_count()) / groups * depth;
  if (depth == 1 || multiplications < kProducts.min_multiplications) return {};
  const double windows = multiplications / outputs * groups;
  if (PaddedSize(convolution) >
      kMaxPaddingGrowth *
          std::max<double>(windows, convolution.operand(0)->shape().element_count())) {
    return {};
  }

  if (const int64_t positions = ContiguousPositions(convolution); positions >= 0) {
    const int64_t width = convolution.shape().dim(positions);
    if (width >= kLanes && ShareOfLanesUsed(width) >= ShareOfLanesUsed(outputs)) {
      return {attrs.dims.output_feature, positions};
    }
  }
  if (outputs < kProducts.min_output_features &&
      (groups > 1 || inputs < kProducts.min_input_features)) {
    return {};
  }
  return {attrs.dims.output_feature};
}

bool IsLibraryCall(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kCustomCall:
    case Opcode::kFft:
    case Opcode::kTopK:
      return true;
    case Opcode::kDot:
      return IsLibraryDot(instruction);
    case Opcode::kConvolution: {
      const DimVector minor = LibraryMinorDims(instruction);
      const DimVector all = Sequence(instruction.shape().rank());
      return !minor.empty() && DimSpan(all).last(minor.size()) == DimSpan(minor);
    }
    default:
      return false;
  }
}

}  // namespace hlojit
