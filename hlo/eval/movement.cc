// The ops that move data. Operands have the result's type, which may be complex.

#include <algorithm>
#include <cstring>

#include "hlojit/hlo/eval/arrays.h"
#include "hlojit/hlo/eval/ops.h"

namespace hlojit::eval {
namespace {

// Each result element is that of `x` at the index which source(result index, index) fills in.
Literal Pull(const Shape& shape, const Literal& x, const auto& source) {
  Literal result(shape);
  const int size = ByteWidth(shape.type());
  std::byte* const out = result.mutable_data();
  DimVector from(x.shape().rank());
  ForEachIndex(shape.dims(), [&](DimSpan index, int64_t position) {
    source(index, from);
    std::memcpy(out + position * size, x.data() + PositionOf(from, x.shape().dims()) * size, size);
  });
  return result;
}

// Each element of `x` goes to the index that target(d, its index in dimension d) gives, if that is
// inside the result.
void Push(const Literal& x, Literal& result, const auto& target) {
  const DimVector& dims = result.shape().dims();
  const int size = ByteWidth(x.shape().type());
  std::byte* const out = result.mutable_data();
  DimVector to(dims.size());
  ForEachIndex(x.shape().dims(), [&](DimSpan index, int64_t position) {
    for (size_t d = 0; d < dims.size(); ++d) {
      to[d] = target(d, index[d]);
      if (to[d] < 0 || to[d] >= dims[d]) return;
    }
    std::memcpy(out + PositionOf(to, dims) * size, x.data() + position * size, size);
  });
}

DimVector ClampedStarts(Operands starts, const Shape& whole, const Shape& part) {
  DimVector clamped;
  for (int64_t d = 0; d < whole.rank(); ++d) {
    clamped.push_back(
        std::clamp<int64_t>(IndexValue(Get(starts[d], 0)), 0, whole.dim(d) - part.dim(d)));
  }
  return clamped;
}

}  // namespace

Literal Broadcast(const Instruction& op, const Literal& x) {
  const DimVector& mapping = op.attrs<DimsAttrs>().dims;
  return Pull(op.shape(), x, [&](DimSpan index, DimVector& from) {
    for (size_t d = 0; d < from.size(); ++d) from[d] = index[mapping[d]];
  });
}

Literal Concatenate(const Instruction& op, Operands parts) {
  const int64_t along = op.attrs<DimsAttrs>().dims[0];
  Literal result(op.shape());
  int64_t start = 0;
  for (const Literal& part : parts) {
    Push(part, result, [&](int64_t d, int64_t i) { return d == along ? start + i : i; });
    start += part.shape().dim(along);
  }
  return result;
}

Literal DynamicSlice(const Instruction& op, const Literal& x, Operands starts) {
  const DimVector start = ClampedStarts(starts, x.shape(), op.shape());
  return Pull(op.shape(), x, [&](DimSpan index, DimVector& from) {
    for (size_t d = 0; d < from.size(); ++d) from[d] = start[d] + index[d];
  });
}

Literal DynamicUpdateSlice(Literal x, const Literal& update, Operands starts) {
  const DimVector start = ClampedStarts(starts, x.shape(), update.shape());
  Push(update, x, [&](int64_t d, int64_t i) { return start[d] + i; });
  return x;
}

Literal Gather(const Instruction& op, const Literal& x, const Literal& indices) {
  if (x.shape().element_count() == 0) return Literal(op.shape());
  WindowLocator locator(op.attrs<GatherAttrs>().windows, x.shape(), indices, op.shape());
  DimVector start;
  return Pull(op.shape(), x, [&](DimSpan index, DimVector& from) {
    locator.Locate(index, start, from);
    for (int64_t d = 0; d < from.size(); ++d) {
      from[d] += std::clamp<int64_t>(start[d], 0, x.shape().dim(d) - locator.sizes()[d]);
    }
  });
}

Literal Iota(const Instruction& op) {
  const int64_t dim = op.attrs<IotaAttrs>().dim;
  Literal result(op.shape());
  ForEachIndex(op.dims(), [&](DimSpan index, int64_t position) {
    Set(result, position, Element::FromBits(ElementType::kS64, index[dim]));
  });
  return result;
}

Literal Pad(const Instruction& op, const Literal& x, const Literal& value) {
  const std::vector<PadDim>& padding = op.attrs<PadAttrs>().dims;
  Literal result = Pull(op.shape(), value, [](DimSpan, DimVector&) {});
  Push(x, result,
       [&](int64_t d, int64_t i) { return padding[d].low + i * (padding[d].interior + 1); });
  return result;
}

Literal Reverse(const Instruction& op, const Literal& x) {
  return Pull(op.shape(), x, [&](DimSpan index, DimVector& from) {
    from.assign(index.begin(), index.end());
    for (int64_t d : op.attrs<DimsAttrs>().dims) from[d] = op.shape().dim(d) - 1 - index[d];
  });
}

Literal Slice(const Instruction& op, const Literal& x) {
  const std::vector<SliceDim>& ranges = op.attrs<SliceAttrs>().dims;
  return Pull(op.shape(), x, [&](DimSpan index, DimVector& from) {
    for (size_t d = 0; d < from.size(); ++d) {
      from[d] = ranges[d].start + index[d] * ranges[d].stride;
    }
  });
}

Literal Transpose(const Instruction& op, const Literal& x) {
  const DimVector& permutation = op.attrs<DimsAttrs>().dims;
  return Pull(op.shape(), x, [&](DimSpan index, DimVector& from) {
    for (size_t d = 0; d < from.size(); ++d) from[permutation[d]] = index[d];
  });
}

}  // namespace hlojit::eval
