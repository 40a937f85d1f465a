#include <algorithm>
#include <utility>

#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

using enum Opcode;

bool IsEmpty(const Shape& shape) {
  return shape.is_tuple() ? std::ranges::all_of(shape.elements(), IsEmpty)
                          : shape.is_array() && shape.element_count() == 0;
}

bool IsEmptyValue(const Instruction* value) { return IsEmpty(value->shape()); }

bool OnlyPassesValuesOn(const Instruction& op) {
  return op.is(kParameter) || op.is(kConstant) || op.is(kTuple) || op.is(kGetTupleElement) ||
         op.is(kWhile) || op.is(kConditional) || op.is(kOptBarrier) || op.is(kCall) ||
         op.is(kFusion);
}

// Index vectors without components start every window at zero. So do vectors of one zero, for an
// added dimension of size one.
struct AddedDimension {
  AddedDimension(Builder& b, const Instruction& old_indices, IndexedWindows old_windows,
                 DimSpan operand_dims)
      : windows(std::move(old_windows)), dims(operand_dims.begin(), operand_dims.end()) {
    windows.collapsed_dims.push_back(dims.size());
    windows.index_map.push_back(dims.size());
    dims.push_back(1);
    DimVector index_dims = old_indices.dims();
    index_dims[windows.index_vector_dim] = 1;
    indices = Zeros(b, old_indices.shape().WithDims(index_dims));
  }
  IndexedWindows windows;
  DimVector dims;
  Instruction* indices;
};

Instruction* GatherFromZero(Instruction& op, Builder& b) {
  GatherAttrs attrs = op.attrs<GatherAttrs>();
  const AddedDimension added(b, *op.operand(1), attrs.windows, op.operand(0)->dims());
  attrs.windows = added.windows;
  attrs.slice_sizes.push_back(1);
  return b.OpWithShape(kGather, op.shape(), {b.Reshape(op.operand(0), added.dims), added.indices},
                       attrs);
}

Instruction* ScatterToZero(Instruction& op, Builder& b) {
  const int count = op.operand_count() / 2;
  const DimVector& dims = op.operand(0)->dims();
  const AddedDimension added(b, *op.operand(count), op.attrs<ScatterAttrs>().windows, dims);
  Values operands(op.operands().begin(), op.operands().end());
  for (int i = 0; i < count; ++i) operands[i] = b.Reshape(operands[i], added.dims);
  operands[count] = added.indices;
  Values results = Elements(b, b.Op(kScatter, operands, ScatterAttrs{added.windows}, op.callees()));
  for (Instruction*& result : results) result = b.Reshape(result, dims);
  return FromLeaves(b, op.shape(), results);
}

// For a result that is, throughout, the scalars in the second half of the operands.
Instruction* Fill(Instruction& op, Builder& b) {
  const DimVector dims = op.shape().Leaves()[0].dims();
  Values results;
  for (Instruction* scalar : op.operands().last(op.operand_count() / 2)) {
    results.push_back(b.Broadcast(scalar, dims));
  }
  return FromLeaves(b, op.shape(), results);
}

Instruction* RemoveEmpty(Instruction& op, Builder& b) {
  if (OnlyPassesValuesOn(op)) return nullptr;
  if (IsEmptyValue(&op)) return op.HasSideEffect() ? nullptr : Zeros(b, op.shape());
  if (std::ranges::none_of(op.operands(), IsEmptyValue)) return nullptr;
  switch (op.opcode()) {
    case kConcatenate: {
      Values kept(op.operands().begin(), op.operands().end());
      std::erase_if(kept, IsEmptyValue);
      return b.OpWithShape(kConcatenate, op.shape(), kept, op.attrs());
    }
    case kPad:
    case kReduce:
    case kReduceWindow:
      return Fill(op, b);
    case kDynamicUpdateSlice:
      return b.Convert(op.operand(0), op.type());
    case kGather:
      return IsEmptyValue(op.operand(0)) ? Zeros(b, op.shape()) : GatherFromZero(op, b);
    case kScatter:
      return IsEmptyValue(op.operands().back()) ? FromLeaves(b, op.shape(), op.operands())
                                                : ScatterToZero(op, b);
    case kConvolution:
    case kDot:
    case kFft:
      return Zeros(b, op.shape());
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::RemoveEmptyArrays(Module& module) {
  return RewriteOnce(module, {lowering::RemoveEmpty});
}
