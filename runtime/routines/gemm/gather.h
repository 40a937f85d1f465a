// Reads a rectangle of an operand's matrix, whatever its strides and storage.
#pragma once

#include <cstdint>
#include <cstring>

#include "hlojit/runtime/routines/gemm/gemm.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit::gemm {
namespace {

struct Range {
  int64_t first;
  int64_t count;
  int64_t end() const { return first + count; }
  // At most `limit` indices from `start` on.
  Range Piece(int64_t start, int64_t limit) const { return {start, Min(limit, end() - start)}; }
};

// One matrix of an operand.
struct Source {
  const Operand& operand;
  const void* data;
  int64_t offset;
};

// Walks an axis in runs along its last dimension.
class Cursor {
 public:
  Cursor(const Axis& axis, int64_t index) : axis_(axis) {
    for (int64_t d = axis.rank - 1; d >= 0; --d) {
      const Dim& dim = axis.dims[d];
      indices_[d] = d == 0 ? index : index % dim.size;
      if (d > 0) index /= dim.size;
      offset_ += indices_[d] * dim.stride;
    }
  }

  int64_t offset() const { return offset_; }
  int64_t run_stride() const { return axis_.dims[axis_.rank - 1].stride; }
  int64_t run_length() const { return axis_.dims[axis_.rank - 1].size - indices_[axis_.rank - 1]; }

  // `count` is at most run_length().
  void Advance(int64_t count) {
    for (int64_t d = axis_.rank - 1; d >= 0; --d, count = 1) {
      const Dim& dim = axis_.dims[d];
      if (indices_[d] + count < dim.size) {
        indices_[d] += count;
        offset_ += count * dim.stride;
        return;
      }
      offset_ -= indices_[d] * dim.stride;
      indices_[d] = 0;
    }
  }

 private:
  const Axis& axis_;
  int64_t indices_[kMaxDims];
  int64_t offset_ = 0;
};

inline const Axis& DepthAxis(const Operand& operand) {
  return operand.depth_is_inner ? operand.inner : operand.outer;
}
inline const Axis& FreeAxis(const Operand& operand) {
  return operand.depth_is_inner ? operand.outer : operand.inner;
}

inline Source SelectMatrix(const Operand& operand, const void* data, int64_t batch, int64_t group) {
  const int64_t offset = operand.batch.rank == 1 ? batch * operand.batch.dims[0].stride
                                                 : Cursor(operand.batch, batch).offset();
  return {operand, data, operand.origin + offset + group * operand.group_stride};
}

HLOJIT_INLINE void FillEvenly(int64_t first, int64_t stride, int64_t count, int64_t* offsets) {
  for (int64_t i = 0; i < count; ++i, first += stride) offsets[i] = first;
}

inline void FillOffsets(const Axis& axis, Range indices, int64_t* offsets) {
  Cursor cursor(axis, indices.first);
  for (int64_t i = 0, count; i < indices.count; i += count, cursor.Advance(count)) {
    count = Min(cursor.run_length(), indices.count - i);
    FillEvenly(cursor.offset(), cursor.run_stride(), count, offsets + i);
  }
}

// The offsets of a stretch of an axis, which are kept since all matrices of a batch share them.
class OffsetTable {
 public:
  OffsetTable(const Axis& axis, int64_t* offsets, int64_t capacity)
      : axis_(axis), offsets_(offsets), capacity_(capacity) {}

  // The offsets of `indices`. Those after them, up to `limit`, will be asked for next.
  const int64_t* Find(Range indices, int64_t limit) {
    if (indices.first < held_.first || indices.end() > held_.end()) {
      held_ = {indices.first, Min(capacity_, limit - indices.first)};
      FillOffsets(axis_, held_, offsets_);
    }
    return offsets_ + (indices.first - held_.first);
  }

 private:
  const Axis& axis_;
  int64_t* offsets_;
  int64_t capacity_;
  Range held_{0, 0};
};

// Lines of elements, `stride` apart.
template <typename T>
struct Lines {
  T* data;
  int64_t stride;
  T* operator[](int64_t line) const { return data + line * stride; }
};

// Lines of elements, each at its own offset.
template <typename T>
struct ScatteredLines {
  T* data;
  const int64_t* offsets;
  T* operator[](int64_t line) const { return data + offsets[line]; }
};

// Copies and widens `count` lines. In each, the last vector overlaps the one before it. Short lines
// use short vectors.
template <int kLanes, typename To, typename From>
HLOJIT_INLINE void CopyLines(ScatteredLines<const From> from, int64_t count, int64_t length,
                             Lines<To> to) {
  if (length < kLanes) {
    if constexpr (kLanes > 1) CopyLines<kLanes / 2>(from, count, length, to);
    return;
  }
  const int64_t last = length - kLanes;
  for (int64_t line = 0; line < count; ++line, to.data += to.stride) {
    const From* elements = from[line];
    for (int64_t i = 0; i < last; i += kLanes) {
      Store(to.data + i, LoadWidened<To, kLanes>(elements + i));
      asm("");  // Keeps the loop from becoming a call to memcpy, which short lines do not repay.
    }
    Store(to.data + last, LoadWidened<To, kLanes>(elements + last));
  }
}

template <typename T>
HLOJIT_INLINE void Clear(T* elements, int64_t count) {
  if (count > 0) std::memset(elements, 0, count * sizeof(T));
}

// Copies and widens the elements at `outer` x `inner`, one contiguous run of many lines at a time.
template <typename Unit, typename To>
void Gather(const Source& source, Range outer, Range inner, Lines<To> to) {
  constexpr int64_t kLinesAtOnce = 64;
  int64_t offsets[kLinesAtOnce];
  for (int64_t line = 0; line < outer.count; line += kLinesAtOnce) {
    const Range lines = outer.Piece(outer.first + line, kLinesAtOnce);
    FillOffsets(source.operand.outer, lines, offsets);
    WithStorage<To>(source.operand.storage, source.data, [&]<typename From>(const From* data) {
      Cursor runs(source.operand.inner, inner.first);
      for (int64_t i = 0, length; i < inner.count; i += length, runs.Advance(length)) {
        length = runs.run_stride() == 1 ? Min(runs.run_length(), inner.count - i) : 1;
        CopyLines<Unit::kVectorBytes / sizeof(To)>(
            ScatteredLines<const From>{data + (source.offset + runs.offset()), offsets},
            lines.count, length, Lines<To>{to[line] + i, to.stride});
      }
    });
  }
}

// The lines of an operand that is_matrix, where they lie.
template <typename T>
HLOJIT_INLINE Lines<const T> LinesInPlace(const Source& source, const T* data, int64_t outer,
                                          int64_t inner) {
  const int64_t stride = source.operand.outer.dims[0].stride;
  return {data + (source.offset + outer * stride + inner), stride};
}

// Gathers into `line_count` x `length` elements, of which those left over become zeros.
template <typename Unit, typename T>
void GatherExtended(const Source& source, Range outer, Range inner, int64_t line_count,
                    int64_t length, Lines<T> to) {
  if (inner.count < length && to.stride == length) {
    Clear(to.data, line_count * length);  // Much quicker than the end of each line.
  } else {
    for (int64_t i = inner.count < length ? 0 : outer.count; i < line_count; ++i) {
      const int64_t filled = i < outer.count ? inner.count : 0;
      Clear(to[i] + filled, length - filled);
    }
  }
  Gather<Unit>(source, outer, inner, to);
}

// The same elements: where they lie if they can be read there, and otherwise in `staging`.
template <typename Unit, typename T>
HLOJIT_INLINE Lines<const T> Fetch(const Source& source, Range outer, Range inner,
                                   int64_t line_count, int64_t length, Lines<T> staging) {
  if (source.operand.is_matrix && IsStoredAs<T>(source.operand.storage) &&
      outer.count == line_count && inner.count == length) {
    return LinesInPlace(source, static_cast<const T*>(source.data), outer.first, inner.first);
  }
  GatherExtended<Unit>(source, outer, inner, line_count, length, staging);
  return {staging.data, staging.stride};
}

}  // namespace
}  // namespace hlojit::gemm
