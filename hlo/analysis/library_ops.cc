#include "hlojit/hlo/analysis/library_ops.h"

#include <algorithm>
#include <cstdint>

#include "absl/algorithm/container.h"

namespace hlojit {
namespace {

// What the routines' parameters have room for.
constexpr int64_t kMaxOperandRank = 8;
constexpr size_t kMaxSpatialRank = 3;

// Below so many multiplications in one matrix product, setting it up takes longer than it does.
constexpr int64_t kMinProducts = 256;
// A matrix-vector product with shorter sums is better fused with its operands.
constexpr int64_t kMinVectorDepth = 16;
// So is one whose matrix fits the first-level cache, as in a small recurrent network.
constexpr int64_t kMaxFusedMatrix = 8192;
// With fewer output features in a group most lanes of a tile are idle...
constexpr int64_t kMinOutputFeatures = 4;
// ...unless there are enough input features to run the vectors along those.
constexpr int64_t kMinInputFeatures = 8;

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

bool IsLibraryDot(const Instruction& dot) {
  if (!HasLibraryOperands(dot)) return false;
  const auto& attrs = dot.attrs<DotAttrs>();
  const DimVector& lhs = dot.operand(0)->dims();
  const int64_t batch = Product(Pick(lhs, attrs.lhs_batch));
  const int64_t depth = Product(Pick(lhs, attrs.lhs_contracting));
  const int64_t rows = Product(lhs) / batch / depth;
  const int64_t columns = Product(dot.dims()) / batch / rows;
  if (depth == 1 || rows * columns == 1) return false;  // An elementwise op, or a plain sum.
  const bool is_small = Product(lhs) * columns <= kMaxFusedMatrix;
  if (std::min(rows, columns) == 1 && (depth < kMinVectorDepth || is_small)) return false;
  return static_cast<double>(rows * columns) * depth >= kMinProducts;
}

}  // namespace

bool SuitsLibrary(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  if (!HasLibraryOperands(convolution) || attrs.window.size() > kMaxSpatialRank) return false;
  const Shape& kernel = convolution.operand(1)->shape();
  const int64_t groups = attrs.feature_groups * attrs.batch_groups;
  const int64_t inputs = kernel.dim(attrs.dims.kernel_input);
  const int64_t outputs = kernel.dim(attrs.dims.kernel_output) / groups;
  if (attrs.feature_groups > 1 && inputs == 1) return false;  // Depthwise.
  if (outputs < kMinOutputFeatures && (groups > 1 || inputs < kMinInputFeatures)) return false;
  const int64_t depth = kernel.element_count() / groups / outputs;
  const int64_t sums = convolution.shape().element_count() / groups;
  return depth > 1 && static_cast<double>(sums) * depth >= kMinProducts;
}

bool IsLibraryCall(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kCustomCall:
    case Opcode::kFft:
    case Opcode::kTopK:
      return true;
    case Opcode::kDot:
      return IsLibraryDot(instruction);
    case Opcode::kConvolution:
      return SuitsLibrary(instruction) &&
             instruction.attrs<ConvolutionAttrs>().dims.output_feature ==
                 instruction.shape().rank() - 1;
    default:
      return false;
  }
}

}  // namespace hlojit
