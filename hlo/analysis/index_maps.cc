// One index map for each op. At the point (i, j):
//
//   transpose(x)                reads x at (j, i)
//   slice(x) from (2, 0)        reads x at (i + 2, j)
//   pad(x) by 1 on each side    reads x at (i - 1, j - 1), guarded by those being inside x
//   dot(a, b), for the tap k    reads a at (i, k) and b at (k, j)
#include "hlojit/hlo/analysis/index_maps.h"

#include <algorithm>

#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

using enum Opcode;
using Reads = std::vector<Read>;

Point PickPoint(const Point& point, DimSpan dims) {
  Point picked;
  for (int64_t d : dims) picked.push_back(point[d]);
  return picked;
}

// Sets point[dims[i]] to values[i].
void Place(Point& point, DimSpan dims, absl::Span<const Index> values) {
  for (size_t i = 0; i < dims.size(); ++i) point[dims[i]] = values[i];
}

Read ReadOf(const Instruction* array) { return {array, Point(array->dims().size())}; }

// Reads dimension `d` at `position`, counted with `dilation` - 1 holes between the elements.
void ReadGuarded(IndexPool& pool, Read& read, int64_t d, const Index& position, int64_t dilation) {
  read.point[d] = pool.Divide(position, dilation);
  read.guards.push_back({read.point[d], read.array->shape().dim(d)});
  read.guards.push_back({pool.Remainder(position, dilation), 1});
}

void ReadTap(IndexPool& pool, Read& read, int64_t d, const WindowDim& w, const Index& output,
             const Index& tap) {
  ReadGuarded(pool, read, d, output * w.stride + tap * w.window_dilation - w.pad_low,
              w.base_dilation);
}

Point ClampedStart(IndexPool& pool, const Instruction& op, int first_start, DimSpan sizes) {
  Point start;
  for (size_t d = 0; d < sizes.size(); ++d) {
    const int64_t last = op.operand(0)->shape().dim(d) - sizes[d];
    const Instruction* given = op.operand(first_start + d);
    start.push_back(given->is(kConstant) ? static_cast<int64_t>(std::clamp<long double>(
                                               given->literal()->Number(0), 0, last))
                                         : pool.Element(given, {}, 0, last));
  }
  return start;
}

void ReadScalars(InstructionSpan scalars, Reads& reads) {
  for (const Instruction* scalar : scalars) reads.push_back({scalar});
}

// The window of gather's `operand`, or scatter's, that a point of the result or updates falls in.
// Gather clamps the start of a window that does not fit, and scatter drops the window.
Reads ReadWindow(IndexPool& pool, const Instruction& op, const IndexedWindows& w,
                 const Instruction* indices, DimSpan window_shape, const Point& point) {
  Read data = ReadOf(op.operand(0));
  const int64_t rank = data.array->shape().rank();
  const DimVector spanned = OtherDims(rank, w.collapsed_dims, w.operand_batching);
  Place(data.point, spanned, PickPoint(point, w.window_dims));
  DimVector sizes(rank, 1);
  for (size_t i = 0; i < spanned.size(); ++i) sizes[spanned[i]] = window_shape[w.window_dims[i]];

  Read vector = ReadOf(indices);
  Place(vector.point, OtherDims(indices->shape().rank(), {w.index_vector_dim}),
        PickPoint(point, OtherDims(point.size(), w.window_dims)));
  Place(data.point, w.operand_batching, PickPoint(vector.point, w.indices_batching));

  Reads reads(1);
  for (size_t i = 0; i < w.index_map.size(); ++i) {
    if (w.index_vector_dim < indices->shape().rank()) vector.point[w.index_vector_dim] = i;
    const int64_t d = w.index_map[i];
    const int64_t last = data.array->shape().dim(d) - sizes[d];
    const auto kind = op.is(kScatter) ? Atom::Kind::kGuardedElement : Atom::Kind::kElement;
    data.point[d] = data.point[d] + pool.Element(indices, vector.point, 0, last, kind);
    if (op.is(kScatter)) {
      data.guards.push_back(
          {pool.Element(indices, vector.point, INT64_MIN, INT64_MAX, kind), last + 1});
    }
    reads.push_back(vector);
  }
  reads[0] = std::move(data);
  return reads;
}

Reads ReadsOfScatter(IndexPool& pool, const Instruction& op, const Point& point) {
  const int count = op.operand_count() / 2;
  const Reads window = ReadWindow(pool, op, op.attrs<ScatterAttrs>().windows, op.operand(count),
                                  op.operands().back()->dims(), point);
  Reads reads;
  for (int i = 0; i < count; ++i) {
    reads.push_back({op.operand(i), window[0].point, window[0].guards});
  }
  for (int i = 0; i < count; ++i) reads.push_back({op.operand(count + 1 + i), point});
  reads.insert(reads.end(), window.begin() + 1, window.end());
  return reads;
}

Reads ReadsOfDot(const Instruction& op, const Point& point, const Point& tap) {
  const auto& attrs = op.attrs<DotAttrs>();
  absl::Span<const Index> free = absl::MakeSpan(point).subspan(attrs.lhs_batch.size());
  const auto read_side = [&](const Instruction* side, DimSpan batch, DimSpan contracting) {
    Read read = ReadOf(side);
    const DimVector others = OtherDims(side->shape().rank(), batch, contracting);
    Place(read.point, batch, point);
    Place(read.point, contracting, tap);
    Place(read.point, others, free);
    free.remove_prefix(others.size());
    return read;
  };
  return {read_side(op.operand(0), attrs.lhs_batch, attrs.lhs_contracting),
          read_side(op.operand(1), attrs.rhs_batch, attrs.rhs_contracting)};
}

Reads ReadsOfConvolution(IndexPool& pool, const Instruction& op, const Point& point,
                         const Point& tap) {
  const auto& [window, dims, feature_groups, batch_groups] = op.attrs<ConvolutionAttrs>();
  Read input = ReadOf(op.operand(0));
  Read kernel = ReadOf(op.operand(1));
  for (size_t i = 0; i < window.size(); ++i) {
    ReadTap(pool, input, dims.input_spatial[i], window[i], point[dims.output_spatial[i]], tap[i]);
    kernel.point[dims.kernel_spatial[i]] =
        window[i].reversed ? window[i].size - 1 - tap[i] : tap[i];
  }
  const Index& feature = point[dims.output_feature];
  const auto group = [&](int64_t groups) {
    return groups == 1 ? 0 : pool.Divide(feature, op.shape().dim(dims.output_feature) / groups);
  };
  input.point[dims.input_feature] =
      group(feature_groups) * kernel.array->shape().dim(dims.kernel_input) + tap.back();
  input.point[dims.input_batch] =
      group(batch_groups) * op.shape().dim(dims.output_batch) + point[dims.output_batch];
  kernel.point[dims.kernel_input] = tap.back();
  kernel.point[dims.kernel_output] = feature;
  return {std::move(input), std::move(kernel)};
}

Reads ReadsOfReduction(IndexPool& pool, const Instruction& op, const Point& point,
                       const Point& tap) {
  Read read = ReadOf(op.operand(0));
  if (op.is(kReduce)) {
    DimVector reduced = op.attrs<DimsAttrs>().dims;
    std::ranges::sort(reduced);
    Place(read.point, reduced, tap);
    Place(read.point, OtherDims(read.point.size(), reduced), point);
  } else if (const std::optional<Prefix> prefix = AsPrefix(op)) {
    read.point = point;
    read.point[prefix->dim] = prefix->reversed ? ResultDims(op)[prefix->dim] - 1 - tap[0] : tap[0];
  } else {
    const Window& window = op.attrs<WindowAttrs>().window;
    for (size_t d = 0; d < window.size(); ++d) ReadTap(pool, read, d, window[d], point[d], tap[d]);
  }
  Reads reads(op.operand_count() / 2, read);
  for (size_t i = 0; i < reads.size(); ++i) reads[i].array = op.operand(i);
  return reads;
}

Reads ReadsOfConcatenate(IndexPool& pool, const Instruction& op, const Point& point) {
  const int64_t d = op.attrs<DimsAttrs>().dims[0];
  Reads reads;
  int64_t start = 0;
  for (const Instruction* operand : op.operands()) {
    ReadGuarded(pool, reads.emplace_back(Read{operand, point}), d, point[d] - start, 1);
    start += operand->shape().dim(d);
  }
  return reads;
}

// Of the ops whose first operand is read one dimension at a time.
Read ReadByDimension(IndexPool& pool, const Instruction& op, const Point& point) {
  Read read{op.operand(0), point};
  const Point start = op.is(kDynamicSlice) ? ClampedStart(pool, op, 1, op.dims()) : Point();
  for (size_t d = 0; d < point.size(); ++d) {
    if (op.is(kSlice)) {
      const SliceDim& slice = op.attrs<SliceAttrs>().dims[d];
      read.point[d] = point[d] * slice.stride + slice.start;
    } else if (op.is(kDynamicSlice)) {
      read.point[d] = point[d] + start[d];
    } else if (op.is(kPad)) {
      const PadDim& pad = op.attrs<PadAttrs>().dims[d];
      const int64_t dilation = read.array->shape().dim(d) > 1 ? pad.interior + 1 : 1;
      ReadGuarded(pool, read, d, point[d] - pad.low, dilation);
    } else if (std::ranges::count(op.attrs<DimsAttrs>().dims, d) > 0) {
      read.point[d] = op.shape().dim(d) - 1 - point[d];
    }
  }
  return read;
}

Reads RawReadsOf(IndexPool& pool, const Instruction& op, const Point& point, const Point& tap) {
  Reads reads;
  switch (op.opcode()) {
    case kBroadcast:
      return {{op.operand(0), PickPoint(point, op.attrs<DimsAttrs>().dims)}};
    case kTranspose:
      Place(reads.emplace_back(ReadOf(op.operand(0))).point, op.attrs<DimsAttrs>().dims, point);
      return reads;
    case kReshape:
      return {{op.operand(0), pool.PointAt(pool.Offset(point, op.dims()), op.operand(0)->dims())}};
    case kSlice:
    case kDynamicSlice:
    case kPad:
    case kReverse:
      reads.push_back(ReadByDimension(pool, op, point));
      ReadScalars(op.operands().subspan(1), reads);
      return reads;
    case kDynamicUpdateSlice: {
      reads = {{op.operand(0), point}, ReadOf(op.operand(1))};
      const Point start = UpdateStart(pool, op);
      for (size_t d = 0; d < point.size(); ++d) {
        ReadGuarded(pool, reads[1], d, point[d] - start[d], 1);
      }
      ReadScalars(op.operands().subspan(2), reads);
      return reads;
    }
    case kConcatenate:
      return ReadsOfConcatenate(pool, op, point);
    case kGather:
      return ReadWindow(pool, op, op.attrs<GatherAttrs>().windows, op.operand(1), op.dims(), point);
    case kScatter:
      return ReadsOfScatter(pool, op, point);
    case kReduce:
    case kReduceWindow:
      return ReadsOfReduction(pool, op, point, tap);
    case kDot:
      return ReadsOfDot(op, point, tap);
    case kConvolution:
      return ReadsOfConvolution(pool, op, point, tap);
    default:
      reads.reserve(op.operand_count());
      for (const Instruction* operand : op.operands()) {
        reads.push_back({operand, operand->shape().is_scalar() ? Point() : point});
      }
      return reads;
  }
}

}  // namespace

const DimVector& ResultDims(const Instruction& instruction) {
  const Shape& shape = instruction.shape();
  return shape.elements().empty() ? shape.dims() : shape.elements()[0].dims();
}

bool IsAccumulation(const Instruction& op) {
  return op.is(kReduce) || op.is(kReduceWindow) || op.is(kDot) || op.is(kConvolution);
}

DimVector TapDims(const Instruction& op) {
  const DimVector& input = op.operand(0)->dims();
  if (op.is(kDot)) return Pick(input, op.attrs<DotAttrs>().lhs_contracting);
  if (op.is(kReduce)) {
    DimVector reduced = op.attrs<DimsAttrs>().dims;
    std::ranges::sort(reduced);
    return Pick(input, reduced);
  }
  if (const std::optional<Prefix> prefix = AsPrefix(op)) return {input[prefix->dim]};
  DimVector taps;
  if (op.is(kReduceWindow)) {
    for (const WindowDim& w : op.attrs<WindowAttrs>().window) taps.push_back(w.size);
    return taps;
  }
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  for (const WindowDim& w : attrs.window) taps.push_back(w.size);
  taps.push_back(op.operand(1)->shape().dim(attrs.dims.kernel_input));
  return taps;
}

std::optional<Prefix> AsPrefix(const Instruction& op) {
  if (!op.is(kReduceWindow)) return std::nullopt;
  const Window& window = op.attrs<WindowAttrs>().window;
  std::optional<Prefix> prefix;
  for (int64_t d = 0; d < std::ssize(window); ++d) {
    if (window[d] == WindowDim{}) continue;
    const int64_t size = window[d].size;
    const bool reversed = window[d] == WindowDim{.size = size, .pad_high = size - 1};
    const bool forward = window[d] == WindowDim{.size = size, .pad_low = size - 1};
    const int64_t length = op.operand(0)->shape().dim(d);
    if (prefix || !(forward || reversed) || size < length || length < kSumBlocks.shortest_prefix) {
      return std::nullopt;
    }
    prefix = {d, reversed};
  }
  return prefix;
}

std::optional<Prefix> RunningDimension(const Window& window, DimSpan operand, DimSpan result) {
  for (int64_t d = 0; d < std::ssize(window); ++d) {
    const WindowDim& w = window[d];
    if (w.base_dilation > 1 || w.window_dilation > 1 || w.reversed ||
        std::min({operand[d], result[d], w.size}) < kSumBlocks.shortest_prefix) {
      continue;
    }
    if ((result[d] - 1) * w.stride <= w.pad_low) return Prefix{d, /*reversed=*/false};
    if (w.size - w.pad_low >= operand[d]) return Prefix{d, /*reversed=*/true};
  }
  return std::nullopt;
}

std::vector<Read> ReadsOf(IndexPool& pool, const Instruction& op, const Point& point,
                          const Point& tap) {
  Reads reads = RawReadsOf(pool, op, point, tap);
  for (Read& read : reads) {
    // Only 0 is inside a dimension of size 1, so reads that differ there are the same read.
    const DimVector& dims = ResultDims(*read.array);
    for (size_t d = 0; d < dims.size(); ++d) {
      if (dims[d] == 1) read.point[d] = 0;
    }
    std::erase_if(read.guards, [](const Guard& guard) { return guard.index.IsWithin(guard.size); });
  }
  return reads;
}

Point UpdateStart(IndexPool& pool, const Instruction& op) {
  return ClampedStart(pool, op, 2, op.operand(1)->dims());
}

}  // namespace hlojit
