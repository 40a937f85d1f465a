// Ops that move data. A dynamic op shares its conversion with its static twin.
#include <algorithm>

#include "hlojit/hlo/stablehlo/ops/ops.h"
#include "hlojit/hlo/stablehlo/types.h"

namespace hlojit::stablehlo {
namespace {

using enum Opcode;

const Instruction* OperandIfPresent(OpContext& c, int i) {
  return i < c.operand_count() ? c.operand(i) : nullptr;
}

// {first, first + 1, ..., end - 1}.
DimVector Range(int64_t first, int64_t end) {
  DimVector range;
  for (int64_t d = first; d < end; ++d) range.push_back(d);
  return range;
}

std::vector<Instruction*> Scalars(Builder& b, Instruction* list, int64_t count) {
  std::vector<Instruction*> scalars;
  for (int64_t i = 0; i < count; ++i) {
    scalars.push_back(b.Reshape(b.SliceInDim(list, 0, i, i + 1), {}));
  }
  return scalars;
}

// Whether both are the same value, which an exporter may have spelt out twice.
bool AreAlike(const Instruction& a, const Instruction& b, int& budget) {
  const auto are_alike = [&](const Instruction* x, const Instruction* y) {
    return AreAlike(*x, *y, budget);
  };
  --budget;
  return &a == &b ||
         (budget > 0 && (a.has(kMovesData) || a.has(kElementwise) || a.is(kConstant)) &&
          a.opcode() == b.opcode() && a.shape() == b.shape() && a.attrs() == b.attrs() &&
          std::ranges::equal(a.operands(), b.operands(), are_alike));
}

// The three lists as one struct for each dimension.
template <typename Dim>
std::vector<Dim> Zipped(OpContext& c, const DimVector& first, const DimVector& second,
                        const DimVector& third) {
  if (first.size() != second.size() || first.size() != third.size()) {
    c.Fail("this op's lists differ in length: ", first.size(), ", ", second.size(), " and ",
           third.size());
  }
  std::vector<Dim> dims;
  for (size_t d = 0; d < first.size() && c.ok(); ++d) {
    dims.push_back({first[d], second[d], third[d]});
  }
  return dims;
}

}  // namespace

Instruction* Stretched(OpContext& c, Instruction* x, DimSpan dims, DimSpan mapping) {
  if (mapping.size() != x->shape().rank()) return c.b.Broadcast(x, dims, mapping);
  DimVector kept;
  for (size_t d = 0; d < mapping.size(); ++d) {
    const bool stretches =
        x->dims()[d] == 1 && mapping[d] >= 0 && mapping[d] < dims.size() && dims[mapping[d]] != 1;
    if (!stretches) kept.push_back(d);
  }
  return c.b.Broadcast(c.b.Reshape(x, Pick(x->dims(), kept)), dims, Pick(mapping, kept));
}

Instruction* BroadcastInDim(OpContext& c) {
  const Shape result = c.ResultShape(0, OperandIfPresent(c, 1));
  return Stretched(c, c.operand(0), result.dims(), c.Ints("broadcast_dimensions"));
}

Instruction* Broadcast(OpContext& c) {
  Instruction* x = c.operand(0);
  DimVector dims = c.Ints("broadcast_sizes");
  const int64_t added = std::ssize(dims);
  dims.insert(dims.end(), x->dims().begin(), x->dims().end());
  return c.b.Broadcast(x, dims, Range(added, std::ssize(dims)));
}

Instruction* Concatenate(OpContext& c) { return c.b.Concatenate(c.operands(), c.Int("dimension")); }

Instruction* DynamicSlice(OpContext& c) {
  return c.b.Op(kDynamicSlice, c.operands(), DynamicSliceAttrs{c.Ints("slice_sizes")});
}

Instruction* Gather(OpContext& c) {
  const IndexedWindows windows = {.window_dims = c.Ints("offset_dims"),
                                  .collapsed_dims = c.Ints("collapsed_slice_dims"),
                                  .index_map = c.Ints("start_index_map"),
                                  .operand_batching = c.Ints("operand_batching_dims"),
                                  .indices_batching = c.Ints("start_indices_batching_dims"),
                                  .index_vector_dim = c.Int("index_vector_dim", 0)};
  return c.b.Gather(c.operand(0), c.operand(1), {windows, c.IntsOf(2, "slice_sizes")});
}

// The indices' dimensions, less the leading batch ones that both operands have, replace `dim`.
Instruction* TorchIndexSelect(OpContext& c) {
  Instruction* x = c.operand(0);
  const int64_t rank = x->shape().rank();
  const int64_t index_rank = c.operand(1)->shape().rank();
  int64_t dim = c.Int("dim");
  int64_t batch = c.Int("batch_dims");
  if (dim < 0) dim += rank;
  if (batch < 0) batch += index_rank;
  if (batch < 0 || batch > std::min(dim, index_rank) || dim >= rank) {
    return c.Fail("dim or batch_dims is out of range");
  }
  GatherAttrs attrs = {
      {Range(batch, dim), {dim}, {dim}, Sequence(batch), Sequence(batch), index_rank}, x->dims()};
  for (int64_t d = dim + 1; d < rank; ++d) {
    attrs.windows.window_dims.push_back(d - 1 + index_rank - batch);
  }
  std::fill_n(attrs.slice_sizes.begin(), batch, 1);
  attrs.slice_sizes[dim] = 1;
  return c.b.Gather(x, c.operand(1), std::move(attrs));
}

Instruction* Iota(OpContext& c) {
  return c.b.Iota(c.ResultShape(0, OperandIfPresent(c, 0)), c.Int("iota_dimension"));
}

Instruction* Pad(OpContext& c) {
  return c.b.Pad(c.operand(0), c.operand(1),
                 Zipped<PadDim>(c, c.IntsOf(2, "edge_padding_low"),
                                c.IntsOf(3, "edge_padding_high"), c.IntsOf(4, "interior_padding")));
}

Instruction* Reshape(OpContext& c) {
  const Instruction* sizes = OperandIfPresent(c, 1);
  if (sizes == nullptr || !c.DeclaredType().has_dynamic_dims()) {
    return c.b.Reshape(c.operand(0), c.ResultShape(0, sizes).dims());
  }
  std::vector<Instruction*> operands =
      Scalars(c.b, c.b.Convert(c.operand(1), ElementType::kS32), c.DeclaredType().rank());
  operands.insert(operands.begin(), c.operand(0));
  return c.b.OpWithShape(kDynamicReshape, c.ResultShape(), operands);
}

Instruction* Reverse(OpContext& c) { return c.b.Reverse(c.operand(0), c.Ints("dimensions")); }

Instruction* Slice(OpContext& c) {
  return c.b.Slice(c.operand(0),
                   Zipped<SliceDim>(c, c.IntsOf(1, "start_indices"), c.IntsOf(2, "limit_indices"),
                                    c.IntsOf(3, "strides")));
}

// This is also how JAX writes a dynamic_slice of symbolic sizes: the starts are known only at run
// time, and the limits are starts + sizes.
Instruction* RealDynamicSlice(OpContext& c) {
  Instruction* starts = c.operand(1);
  const Instruction* limits = c.operand(2);
  const auto is_one = [](int64_t stride) { return stride == 1; };
  if (c.converter.Known(*starts) != nullptr ||
      !std::ranges::all_of(c.KnownInts(*c.operand(3)), is_one)) {
    return Slice(c);
  }
  const Instruction* sizes = nullptr;
  for (int i = 0; i < 2 && limits->is(kAdd); ++i) {
    int budget = 8 * kMaxRank;
    if (AreAlike(*limits->operand(i), *starts, budget)) sizes = limits->operand(1 - i);
  }
  const Shape result = c.ResultShape(0, sizes);
  return c.b.DynamicSlice(c.operand(0), Scalars(c.b, starts, result.rank()), result.dims());
}

Instruction* Transpose(OpContext& c) { return c.b.Transpose(c.operand(0), c.Ints("permutation")); }

Instruction* GetDimensionSize(OpContext& c) {
  const Shape& shape = c.operand(0)->shape();
  const int64_t d = c.Int("dimension");
  if (d < 0 || d >= shape.rank() || shape.is_dynamic(d)) {
    return c.b.Op(kGetDimensionSize, c.operands(), DimsAttrs{{d}});
  }
  if (shape.dim(d) > INT32_MAX) {
    return c.Fail("the size ", shape.dim(d), " does not fit in 32 bits");
  }
  return c.b.Scalar(ElementType::kS32, shape.dim(d));
}

Instruction* SetDimensionSize(OpContext& c) {
  if (HasUnknownSize(c.DeclaredType())) {
    return c.Fail("the result of this op needs a bound for each `?`");
  }
  return c.b.Op(kSetDimensionSize, c.operands(), DimsAttrs{{c.Int("dimension")}});
}

}  // namespace hlojit::stablehlo
