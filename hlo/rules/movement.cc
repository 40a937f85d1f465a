// Shape rules of the ops that move data by fixed or scalar offsets.

#include <algorithm>

#include "absl/numeric/int128.h"
#include "hlojit/hlo/rules/rules.h"

namespace hlojit::rules {
namespace {

// The operands from `first` on are one start for each dimension of operand 0.
absl::Status CheckStarts(const Instruction& op, int first) {
  HLOJIT_RETURN_IF_ERROR(CheckMinOperandCount(op, first));
  HLOJIT_RETURN_IF_ERROR(CheckOperandCount(op, first + op.operand(0)->shape().rank(),
                                           " here, with one start for each dimension"));
  for (int i = first; i < op.operand_count(); ++i) {
    if (!op.operand(i)->shape().is_scalar() || !IsInteger(op.operand(i)->type())) {
      return InvalidArgument("each start of ", Name(op.opcode()),
                             " must be an integer scalar, but ", Describe(op, i));
    }
  }
  return absl::OkStatus();
}

bool FitsInside(DimSpan sizes, DimSpan bounds) {
  return std::ranges::equal(sizes, bounds,
                            [](int64_t size, int64_t bound) { return 0 <= size && size <= bound; });
}

}  // namespace

Inferred InferBroadcast(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckDeclaredArray(op));
  const DimVector& mapping = op.attrs<DimsAttrs>().dims;
  HLOJIT_RETURN_IF_ERROR(CheckOnePerDim(op, "dimensions", mapping.size()));
  HLOJIT_RETURN_IF_ERROR(CheckDims("dimensions", mapping, op.shape().rank()));
  const Shape& operand = op.operand(0)->shape();
  for (int64_t d = 0; d < operand.rank(); ++d) {
    if (operand.dim(d) == op.shape().dim(mapping[d])) continue;
    return InvalidArgument(
        "broadcast maps dimension ", d, " to dimension ", mapping[d], " of ", op.shape().ToString(),
        ", but the sizes differ: ", Describe(op, 0),
        operand.dim(d) == 1 ? "\nnote: a size of 1 does not stretch; reshape it away first" : "");
  }
  return op.shape().WithType(operand.type());
}

Inferred InferConcatenate(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckMinOperandCount(op, 1));
  const DimVector& along = op.attrs<DimsAttrs>().dims;
  DimVector dims = op.operand(0)->dims();
  ElementType type = op.operand(0)->type();
  HLOJIT_RETURN_IF_ERROR(CheckOneDim(op, along, op.operand(0)->shape().rank()));
  absl::int128 total = 0;
  for (int i = 0; i < op.operand_count(); ++i) {
    const Shape& part = op.operand(i)->shape();
    if (part.rank() == dims.size()) dims[along[0]] = part.dim(along[0]);
    if (part.dims() != dims || !Compatible(part.type(), type)) {
      return InvalidArgument("operands of concatenate may differ only in dimension ", along[0],
                             ", but ", Describe(op, 0), " and ", Describe(op, i));
    }
    total += part.dim(along[0]);
    type = Wider(type, part.type());
  }
  if (total > kMaxExtent) return InvalidArgument("the result of concatenate is too large");
  dims[along[0]] = static_cast<int64_t>(total);
  return Shape(type, dims);
}

Inferred InferDynamicSlice(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckStarts(op, 1));
  const DimVector& sizes = op.attrs<DynamicSliceAttrs>().sizes;
  if (!FitsInside(sizes, op.operand(0)->dims())) {
    return InvalidArgument("dynamic_slice_sizes=", List(sizes),
                           " must fit inside the operand, but ", Describe(op, 0));
  }
  return op.operand(0)->shape().WithDims(sizes);
}

Inferred InferDynamicUpdateSlice(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckStarts(op, 2));
  const Shape& operand = op.operand(0)->shape();
  const Shape& update = op.operand(1)->shape();
  if (!Compatible(operand.type(), update.type()) || !FitsInside(update.dims(), operand.dims())) {
    return InvalidArgument("the update must have the operand's type and fit inside it, but ",
                           Describe(op, 0), " and ", Describe(op, 1));
  }
  return &operand;
}

Inferred InferPad(const Instruction& op) {
  const Shape& operand = op.operand(0)->shape();
  const std::vector<PadDim>& padding = op.attrs<PadAttrs>().dims;
  HLOJIT_RETURN_IF_ERROR(CheckScalar(op, 1, operand.type(), "the padding value"));
  HLOJIT_RETURN_IF_ERROR(CheckOnePerDim(op, "padding", padding.size()));
  DimVector dims;
  for (int64_t d = 0; d < operand.rank(); ++d) {
    const auto [low, high, interior] = padding[d];
    if (interior < 0) {
      return InvalidArgument("interior padding cannot be negative, but is ", interior,
                             " in dimension ", d);
    }
    const absl::int128 gaps = std::max<int64_t>(operand.dim(d), 1) - 1;
    const absl::int128 spread = operand.dim(d) + gaps * interior;
    if (spread > kMaxExtent || std::max({low, high, interior}) > kMaxExtent ||
        std::min(low, high) < -kMaxExtent) {
      return InvalidArgument("the padding of dimension ", d, " is too large");
    }
    if (spread + low + high < 0) {
      return InvalidArgument("the padding ", low, "_", high, " crops more than all of dimension ",
                             d, ": ", Describe(op, 0));
    }
    dims.push_back(static_cast<int64_t>(spread + low + high));
  }
  return Shape(Wider(operand.type(), op.operand(1)->type()), dims);
}

Inferred InferReshape(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckDeclaredArray(op));
  const Shape& operand = op.operand(0)->shape();
  if (operand.element_count() != op.shape().element_count()) {
    return InvalidArgument(Name(op.opcode()), " keeps the number of elements, but ",
                           Describe(op, 0), ", with ", operand.element_count(), ", and ",
                           op.shape().ToString(), " has ", op.shape().element_count());
  }
  return op.shape().WithType(operand.type());
}

Inferred InferReverse(const Instruction& op) {
  const Shape& operand = op.operand(0)->shape();
  HLOJIT_RETURN_IF_ERROR(CheckDims("dimensions", op.attrs<DimsAttrs>().dims, operand.rank()));
  return &operand;
}

Inferred InferSlice(const Instruction& op) {
  const Shape& operand = op.operand(0)->shape();
  const std::vector<SliceDim>& ranges = op.attrs<SliceAttrs>().dims;
  HLOJIT_RETURN_IF_ERROR(CheckOnePerDim(op, "slice", ranges.size()));
  DimVector dims;
  for (int64_t d = 0; d < operand.rank(); ++d) {
    const auto [start, limit, stride] = ranges[d];
    if (start < 0 || start > limit || limit > operand.dim(d)) {
      return InvalidArgument("the slice [", start, ":", limit, "] is not a range within dimension ",
                             d, ": ", Describe(op, 0));
    }
    if (stride < 1) {
      return InvalidArgument("the stride of a slice must be at least 1, but is ", stride,
                             "\nnote: reverse turns a dimension around");
    }
    dims.push_back(start == limit ? 0 : (limit - start - 1) / stride + 1);
  }
  return operand.WithDims(dims);
}

Inferred InferTranspose(const Instruction& op) {
  const Shape& operand = op.operand(0)->shape();
  const DimVector& permutation = op.attrs<DimsAttrs>().dims;
  HLOJIT_RETURN_IF_ERROR(CheckOnePerDim(op, "dimensions", permutation.size()));
  HLOJIT_RETURN_IF_ERROR(CheckDims("dimensions", permutation, operand.rank()));
  return operand.WithDims(Pick(operand.dims(), permutation));
}

Inferred InferIota(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(CheckDeclaredArray(op));
  const int64_t dim = op.attrs<IotaAttrs>().dim;
  if (dim < 0 || dim >= op.shape().rank()) {
    return InvalidArgument("iota_dimension=", dim, " is no dimension of ", op.shape().ToString());
  }
  return &op.shape();
}

Inferred InferGetDimensionSize(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(
      CheckOneDim(op, op.attrs<DimsAttrs>().dims, op.operand(0)->shape().rank()));
  return Shape(ElementType::kS32);
}

Inferred InferSetDimensionSize(const Instruction& op) {
  Shape shape = op.operand(0)->shape();
  const DimVector& dims = op.attrs<DimsAttrs>().dims;
  HLOJIT_RETURN_IF_ERROR(CheckOneDim(op, dims, shape.rank()));
  HLOJIT_RETURN_IF_ERROR(CheckScalar(op, 1, ElementType::kS32, "the size"));
  shape.set_dynamic(dims[0], true);
  return shape;
}

Inferred InferDynamicReshape(const Instruction& op) {
  HLOJIT_RETURN_IF_ERROR(
      CheckOperandCount(op, 1 + op.shape().rank(), " here, with one size for each dimension"));
  for (int i = 1; i < op.operand_count(); ++i) {
    HLOJIT_RETURN_IF_ERROR(CheckScalar(op, i, ElementType::kS32, "each size"));
  }
  return InferReshape(op);
}

}  // namespace hlojit::rules
