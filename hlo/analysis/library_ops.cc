#include "hlojit/hlo/analysis/library_ops.h"

#include <algorithm>
#include <cstdint>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/sum_order.h"

namespace hlojit {
namespace {

// What the routines' parameters have room for.
constexpr int64_t kMaxOperandRank = 8;
constexpr size_t kMaxSpatialRank = 3;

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
  const bool is_small = Product(lhs) * columns <= kProducts.max_fused_matrix;
  if (std::min(rows, columns) == 1 && (depth < kProducts.min_vector_depth || is_small))
    return false;
  return static_cast<double>(rows * columns) * depth >= kProducts.min_multiplications;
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
  if (outputs < kProducts.min_output_features &&
      (groups > 1 || inputs < kProducts.min_input_features))
    return false;
  const int64_t depth = kernel.element_count() / groups / outputs;
  const int64_t sums = convolution.shape().element_count() / groups;
  return depth > 1 && static_cast<double>(sums) * depth >= kProducts.min_multiplications;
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
