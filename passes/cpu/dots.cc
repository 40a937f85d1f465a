// Puts dots and convolutions into the forms that run best. The routines read operands through any
// strides, but write their results in one order, and can share a kernel with their neighbours only
// along the rows of the lhs.
#include "hlojit/passes/cpu/dots.h"

#include <algorithm>
#include <cstdint>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/cpu/cpu.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

const Instruction* SoleUser(const Instruction& value) {
  return value.uses().size() == 1 && value.parent().root() != &value ? value.uses()[0].user
                                                                     : nullptr;
}

// Renumbers the dimensions that a convolution names in one of its arrays.
void Relabel(DimSpan new_numbers, int64_t& first, int64_t& second, DimVector& spatial) {
  first = new_numbers[first];
  second = new_numbers[second];
  spatial = Pick(new_numbers, spatial);
}

// The convolution whose result is that of `convolution`, transposed.
Instruction* WithResultOrder(const Instruction& convolution, DimSpan order, Builder& b) {
  ConvolutionAttrs attrs = convolution.attrs<ConvolutionAttrs>();
  Relabel(Inverse(order), attrs.dims.output_batch, attrs.dims.output_feature,
          attrs.dims.output_spatial);
  return b.OpWithShape(Opcode::kConvolution,
                       convolution.shape().WithDims(Pick(convolution.dims(), order)),
                       convolution.operands(), attrs);
}

// dot(transpose(x), y) => dot(x, y), if the result's dimensions stay in order.
Instruction* FoldIntoDot(Instruction& dot, Builder&) {
  if (!dot.is(Opcode::kDot)) return nullptr;
  for (int i : {0, 1}) {
    const Instruction& transpose = *dot.operand(i);
    if (!transpose.is(Opcode::kTranspose)) continue;
    DotAttrs attrs = dot.attrs<DotAttrs>();
    DimVector& batch = i == 0 ? attrs.lhs_batch : attrs.rhs_batch;
    DimVector& contracting = i == 0 ? attrs.lhs_contracting : attrs.rhs_contracting;
    const DimVector& order = DimsOf(transpose);
    if (!absl::c_is_sorted(Pick(order, OtherDims(order.size(), batch, contracting)))) continue;
    batch = Pick(order, batch);
    contracting = Pick(order, contracting);
    dot.set_operand(i, transpose.operand(0));
    dot.set_attrs(attrs);
    return &dot;
  }
  return nullptr;
}

// The routine multiplies integers only as integers.
Instruction* ConvertIntegerOperands(Instruction& dot, Builder& b) {
  if (!dot.is(Opcode::kDot) || !IsFloat(dot.type())) return nullptr;
  for (int i : {0, 1}) {
    if (IsFloat(dot.operand(i)->type())) continue;
    dot.set_operand(i, b.Convert(dot.operand(i), dot.type()));
    return &dot;
  }
  return nullptr;
}

// Absorbs a transpose of either operand, or a reverse of the kernel's spatial dimensions.
Instruction* FoldIntoConvolution(Instruction& convolution, Builder&) {
  if (!convolution.is(Opcode::kConvolution)) return nullptr;
  ConvolutionAttrs attrs = convolution.attrs<ConvolutionAttrs>();
  ConvolutionDims& labels = attrs.dims;
  const Instruction& input = *convolution.operand(0);
  const Instruction& kernel = *convolution.operand(1);
  const auto is_spatial = [&](int64_t d) {
    return absl::c_linear_search(labels.kernel_spatial, d);
  };
  if (input.is(Opcode::kTranspose)) {
    Relabel(DimsOf(input), labels.input_batch, labels.input_feature, labels.input_spatial);
    convolution.set_operand(0, input.operand(0));
  } else if (kernel.is(Opcode::kTranspose)) {
    Relabel(DimsOf(kernel), labels.kernel_input, labels.kernel_output, labels.kernel_spatial);
    convolution.set_operand(1, kernel.operand(0));
  } else if (kernel.is(Opcode::kReverse) && absl::c_all_of(DimsOf(kernel), is_spatial)) {
    for (size_t w = 0; w < attrs.window.size(); ++w) {
      attrs.window[w].reversed ^= absl::c_linear_search(DimsOf(kernel), labels.kernel_spatial[w]);
    }
    convolution.set_operand(1, kernel.operand(0));
  } else {
    return nullptr;
  }
  convolution.set_attrs(attrs);
  return &convolution;
}

// The transpose that is all that uses `product`, perhaps after the convert that rounds it.
const Instruction* FindTransposeOf(const Instruction& product) {
  const Instruction* user = SoleUser(product);
  if (user != nullptr && user->is(Opcode::kConvert)) user = SoleUser(*user);
  return user != nullptr && user->is(Opcode::kTranspose) ? user : nullptr;
}

// The routine fixes the last dimensions, and writes the others in whatever order is wanted.
Instruction* OrientConvolution(Instruction& convolution, Builder& b) {
  if (!convolution.is(Opcode::kConvolution) || SplitsIntoPhases(convolution)) return nullptr;
  const DimVector minor = LibraryMinorDims(convolution);
  if (minor.empty()) return nullptr;
  const Instruction* transpose = FindTransposeOf(convolution);
  DimVector order = transpose ? DimsOf(*transpose) : Sequence(convolution.shape().rank());
  for (int64_t d : minor) {
    order.erase(absl::c_find(order, d));
    order.push_back(d);
  }
  if (absl::c_is_sorted(order)) return nullptr;
  return b.Transpose(WithResultOrder(convolution, order, b), Inverse(order));
}

struct DotSide {
  DotSide(const Instruction& operand, DimSpan batch, DimSpan contracting)
      : size(operand.shape().element_count()),
        free(OtherDims(operand.shape().rank(), batch, contracting)),
        free_size(Product(Pick(operand.dims(), free))) {
    DimVector order(batch.begin(), batch.end());
    order.insert(order.end(), free.begin(), free.end());
    order.insert(order.end(), contracting.begin(), contracting.end());
    is_computed_by_rows = operand.operand_count() > 0 && absl::c_is_sorted(order);
    ends_in_free = !free.empty() && free.back() == operand.shape().rank() - 1;
  }

  int64_t size;
  DimVector free;
  int64_t free_size;
  bool is_computed_by_rows;  // As the lhs, it might never need to be stored whole.
  bool ends_in_free;
};

bool IsBetterSwapped(const Instruction& dot, const DotSide& lhs, const DotSide& rhs) {
  if (lhs.free_size == 1 || rhs.free_size == 1) return false;  // The plan swaps these for free.
  const auto dominates = [&](const DotSide& side, const DotSide& other) {
    return side.is_computed_by_rows &&
           side.size / kProducts.dominance >= std::max(other.size, dot.shape().element_count());
  };
  if (dominates(lhs, rhs) || dominates(rhs, lhs)) return lhs.size < rhs.size;
  if (lhs.free_size < kProducts.narrow_columns) return false;
  if (rhs.free_size < kProducts.narrow_columns && lhs.ends_in_free) return true;
  // A transpose that keeps the last dimension is a plain copy, if it is anything.
  const Instruction* transpose = FindTransposeOf(dot);
  return transpose != nullptr &&
         DimsOf(*transpose).back() == dot.shape().rank() - 1 - std::ssize(rhs.free);
}

// dot(x, y) => transpose(dot(y, x)).
Instruction* OrientDot(Instruction& dot, Builder& b) {
  if (!dot.is(Opcode::kDot) || !IsLibraryCall(dot)) return nullptr;
  const DotAttrs& attrs = dot.attrs<DotAttrs>();
  const DotSide lhs(*dot.operand(0), attrs.lhs_batch, attrs.lhs_contracting);
  const DotSide rhs(*dot.operand(1), attrs.rhs_batch, attrs.rhs_contracting);
  if (!IsBetterSwapped(dot, lhs, rhs)) return nullptr;
  DimVector order = Sequence(dot.shape().rank());
  const auto first_free = order.begin() + attrs.lhs_batch.size();
  std::rotate(first_free, first_free + lhs.free.size(), order.end());
  Instruction* swapped = b.OpWithShape(
      Opcode::kDot, dot.shape().WithDims(Pick(dot.dims(), order)), {dot.operand(1), dot.operand(0)},
      DotAttrs{attrs.rhs_batch, attrs.rhs_contracting, attrs.lhs_batch, attrs.lhs_contracting});
  return b.Transpose(swapped, Inverse(order));
}

// Merges the transposes that orienting adds with those that called for them.
Instruction* MergeTransposes(Instruction& outer, Builder& b) {
  if (!outer.is(Opcode::kTranspose)) return nullptr;
  const Instruction* inner = outer.operand(0);
  if (inner->is(Opcode::kConvert) && SoleUser(*inner) != nullptr) inner = inner->operand(0);
  if (!inner->is(Opcode::kTranspose)) return nullptr;
  return b.Transpose(b.Convert(inner->operand(0), outer.type()),
                     Pick(DimsOf(*inner), DimsOf(outer)));
}

}  // namespace

absl::StatusOr<bool> PrepareDots(Module& module) {
  HLOJIT_ASSIGN_OR_RETURN(
      const bool changed,
      RewriteToFixedPoint(module, {FoldIntoDot, FoldIntoConvolution, TurnTapsIntoFeatures,
                                   ConvertIntegerOperands, DequantizeInsideDot}));
  HLOJIT_ASSIGN_OR_RETURN(const bool oriented, RewriteOnce(module, {OrientDot, OrientConvolution}));
  if (!oriented) return changed;
  HLOJIT_RETURN_IF_ERROR(
      RewriteToFixedPoint(module, {MergeTransposes, FoldIntoDot, FoldIntoConvolution}).status());
  return true;
}

}  // namespace hlojit
