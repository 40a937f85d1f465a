#include <algorithm>
#include <cstring>
#include <utility>
#include <variant>
#include <vector>

#include "hlojit/hlo/rules/infer_shape.h"
#include "hlojit/tools/shrink/edits.h"

namespace hlojit {
namespace {

Shape Resized(const Shape& shape, int64_t from, int64_t to) {
  if (!shape.is_tuple()) {
    DimVector dims = shape.dims();
    std::ranges::replace(dims, from, to);
    return dims == shape.dims() ? shape : shape.WithDims(dims);
  }
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements()) elements.push_back(Resized(element, from, to));
  return Shape::Tuple(std::move(elements));
}

// The first elements of each array in `value`, as many as `shape` holds.
Literal Truncated(const Literal& value, const Shape& shape) {
  const std::vector<Literal> old = value.Leaves();
  std::vector<Literal> leaves = Literal(shape).Leaves();
  for (size_t i = 0; i < leaves.size(); ++i) {
    std::memcpy(leaves[i].mutable_data(), old[i].data(), leaves[i].shape().byte_size());
  }
  return Literal::FromLeaves(shape, leaves);
}

// Makes the attributes that hold sizes fit the operands, which have been resized already.
Attrs FittedAttrs(const Instruction& op, int64_t from, int64_t to) {
  Attrs attrs = op.attrs();
  const auto fit = [&](int64_t size, int64_t d) {
    return std::min(size == from ? to : size, op.operand(0)->shape().dim(d));
  };
  const auto fit_each = [&](DimVector& sizes) {
    for (int64_t d = 0; d < sizes.size(); ++d) sizes[d] = fit(sizes[d], d);
  };
  if (op.literal() != nullptr) {
    attrs = ConstantAttrs{Truncated(*op.literal(), op.shape())};
  } else if (auto* slice = std::get_if<SliceAttrs>(&attrs)) {
    for (int64_t d = 0; d < slice->dims.size(); ++d) {
      SliceDim& range = slice->dims[d];
      const int64_t length = fit(range.limit - range.start, d);
      range.start = std::min(range.start, op.operand(0)->shape().dim(d) - length);
      range.limit = range.start + length;
    }
  } else if (auto* dynamic_slice = std::get_if<DynamicSliceAttrs>(&attrs)) {
    fit_each(dynamic_slice->sizes);
  } else if (auto* gather = std::get_if<GatherAttrs>(&attrs)) {
    fit_each(gather->slice_sizes);
  } else if (auto* top = std::get_if<TopKAttrs>(&attrs)) {
    top->k = fit(top->k, op.operand(0)->shape().rank() - 1);
  }
  return attrs;
}

// The declared dimensions of a broadcast or a reshape follow those of its operand.
void FitDeclaredDims(Instruction& op) {
  DimVector dims = op.dims();
  if (op.is(Opcode::kBroadcast)) {
    const DimVector& mapping = op.attrs<DimsAttrs>().dims;
    for (size_t d = 0; d < mapping.size(); ++d) dims[mapping[d]] = op.operand(0)->dims()[d];
  } else if (op.is(Opcode::kReshape)) {
    const int64_t count = op.operand(0)->shape().element_count();
    for (size_t d = 0; d < dims.size() && Product(dims) != count; ++d) {
      const int64_t old = std::exchange(dims[d], 1);
      const int64_t others = Product(dims);
      dims[d] = others > 0 && count % others == 0 ? count / others : old;
    }
  }
  if (dims != op.dims()) op.set_shape(op.shape().WithDims(dims));
}

}  // namespace

void Resize(Module& module, int64_t from, int64_t to) {
  for (const Computation* computation : module.PostOrder()) {
    for (Instruction* op : computation->PostOrder()) {
      op->set_shape(Resized(op->shape(), from, to));
      op->set_attrs(FittedAttrs(*op, from, to));
      FitDeclaredDims(*op);
      const absl::StatusOr<Shape> inferred = InferShape(*op);
      if (!inferred.ok()) return;
      // A mixed instruction keeps its declared type.
      op->set_shape(inferred->is_array() ? inferred->WithType(op->type()) : *inferred);
    }
  }
}

}  // namespace hlojit
