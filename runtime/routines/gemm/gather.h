// Reads a rectangle of an operand's matrix, whatever its strides, padding and storage.
#pragma once

#include <cstdint>
#include <cstring>

#include "hlojit/runtime/routines/gemm/gemm.h"
#include "hlojit/runtime/routines/gemm/vectors.h"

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

// Where an index of an axis lies, or a pair of indices, in the array and in its windows.
struct Place {
  int64_t offset = 0;
  int64_t coordinates[kMaxWindows] = {};

  HLOJIT_INLINE Place operator+(Place other) const {
    other.offset += offset;
    HLOJIT_UNROLL
    for (int w = 0; w < kMaxWindows; ++w) other.coordinates[w] += coordinates[w];
    return other;
  }
  // Indexes by constants only, so that a Place can live in registers.
  HLOJIT_INLINE void Move(const Dim& dim, int64_t count) {
    offset += count * dim.stride;
    HLOJIT_UNROLL
    for (int w = 0; w < kMaxWindows; ++w) coordinates[w] += w == dim.window ? count * dim.step : 0;
  }
};

// Walks an axis in runs along its last dimension.
class Cursor {
 public:
  Cursor(const Axis& axis, int64_t index) : axis_(axis) {
    for (int64_t d = axis.rank - 1; d >= 0; --d) {
      const Dim& dim = axis.dims[d];
      indices_[d] = d == 0 ? index : index % dim.size;
      if (d > 0) index /= dim.size;
      place_.Move(dim, indices_[d]);
    }
  }

  const Place& place() const { return place_; }
  const Dim& run_dim() const { return axis_.dims[axis_.rank - 1]; }
  int64_t run_length() const { return run_dim().size - indices_[axis_.rank - 1]; }

  // `count` is at most run_length().
  void Advance(int64_t count) {
    for (int64_t d = axis_.rank - 1; d >= 0; --d, count = 1) {
      const Dim& dim = axis_.dims[d];
      if (indices_[d] + count < dim.size) {
        indices_[d] += count;
        return place_.Move(dim, count);
      }
      place_.Move(dim, -indices_[d]);
      indices_[d] = 0;
    }
  }

 private:
  const Axis& axis_;
  int64_t indices_[kMaxDims];
  Place place_;
};

inline Source SelectMatrix(const Operand& operand, const void* data, int64_t batch, int64_t group) {
  const int64_t offset = operand.batch.rank == 1 ? batch * operand.batch.dims[0].stride
                                                 : Cursor(operand.batch, batch).place().offset;
  return {operand, data, operand.origin + offset + group * operand.group_stride};
}

inline Place Origin(const Source& source) {
  Place origin{source.offset};
  for (int w = 0; w < kMaxWindows; ++w) origin.coordinates[w] = source.operand.windows[w].origin;
  return origin;
}

// Returns the part of a run along `dim` that is not padding, and adds the dilated windows' share
// to its offset. A run along a dilated window is one element long.
HLOJIT_INLINE Range ClipRun(const Operand& operand, const Dim& dim, int64_t length, Place& start) {
  Range inside{0, length};
  HLOJIT_UNROLL
  for (int w = 0; w < kMaxWindows; ++w) {
    const Window& window = operand.windows[w];
    const int64_t at = start.coordinates[w];
    const int64_t step = w == dim.window ? dim.step : 0;
    if (at < 0 || at + step * (length - 1) >= window.extent) {
      if (step == 0) return {0, 0};
      inside.first = Min(length, CeilDiv(Max(-at, 0), step));
      inside.count = Min(length, CeilDiv(Max(window.extent - at, 0), step)) - inside.first;
    }
    if (window.dilation > 1) {
      if (at % window.dilation != 0) return {0, 0};
      start.offset += at / window.dilation * window.stride;
    }
  }
  return inside;
}

// Lines of elements, `stride` apart.
template <typename T>
struct Lines {
  T* data;
  int64_t stride;
  T* operator[](int64_t line) const { return data + line * stride; }
};

// Copies and widens `count` lines. In each, the last vector overlaps the one before it. Short lines
// use short vectors.
template <int kLanes, typename To, typename From>
HLOJIT_INLINE void CopyLines(Lines<const From> from, int64_t count, int64_t length, Lines<To> to) {
  if (length < kLanes) {
    if constexpr (kLanes > 1) CopyLines<kLanes / 2>(from, count, length, to);
    return;
  }
  const int64_t last = length - kLanes;
  for (; count > 0; --count, from.data += from.stride, to.data += to.stride) {
    for (int64_t i = 0; i < last; i += kLanes) {
      Store(to.data + i, LoadWidened<To, kLanes>(from.data + i));
      asm("");  // Keeps the loop from becoming a call to memcpy, which short lines do not repay.
    }
    Store(to.data + last, LoadWidened<To, kLanes>(from.data + last));
  }
}

template <typename T>
HLOJIT_INLINE void Clear(T* elements, int64_t count) {
  if (count > 0) std::memset(elements, 0, count * sizeof(T));
}

// Copies runs of one length, for lines that follow each other along one dimension.
template <typename Unit, typename To, typename From>
struct RunCopier {
  const Operand& operand;
  const From* data;
  const Dim& line_dim;
  const Dim& run_dim;
  int64_t length;
  Place start;
  Lines<To> to;

  void Copy(int64_t count) const {
    // Without holes, the lines between two that have no padding have none either.
    int64_t first = 0;
    if (operand.has_padding) {
      while (first < count && CopyIfPadded(first)) ++first;
      while (count > first + 1 && CopyIfPadded(count - 1)) --count;
    }
    if (first < count) {
      Move(start.offset + first * line_dim.stride, count - first, length, to[first]);
    }
  }

 private:
  bool CopyIfPadded(int64_t line) const {
    Place place = start;
    place.Move(line_dim, line);
    const Range inside = ClipRun(operand, run_dim, length, place);
    if (inside.count == length && !operand.has_holes) return false;
    Clear(to[line], inside.first);
    Clear(to[line] + inside.end(), length - inside.end());
    if (inside.count == 0) return true;
    Move(place.offset + inside.first * run_dim.stride, 1, inside.count, to[line] + inside.first);
    return true;
  }

  void Move(int64_t offset, int64_t lines, int64_t elements, To* target) const {
    const Lines<const From> from{data + offset, line_dim.stride};
    if (run_dim.stride == 1) {
      return CopyLines<Unit::kVectorBytes / sizeof(To)>(from, lines, elements,
                                                        Lines<To>{target, to.stride});
    }
    for (int64_t line = 0; line < lines; ++line) {
      CopyLines<1>(Lines<const From>{from[line], run_dim.stride}, elements, 1,
                   Lines<To>{target + line * to.stride, 1});
    }
  }
};

inline bool IsAlongHoles(const Operand& operand, const Dim& dim) {
  return dim.step != 0 && operand.windows[dim.window].dilation > 1;
}

// Copies and widens the elements at `outer` x `inner`. Padding becomes zeros.
template <typename Unit, typename To>
void Gather(const Source& source, Range outer, Range inner, Lines<To> to) {
  const Operand& operand = source.operand;
  const Cursor first_run(operand.inner, inner.first);
  const int64_t max_length = IsAlongHoles(operand, first_run.run_dim()) ? 1 : inner.count;
  Cursor lines(operand.outer, outer.first);
  for (int64_t line = 0, count; line < outer.count; line += count, lines.Advance(count)) {
    count = Min(lines.run_length(), outer.count - line);
    const Place start = Origin(source) + lines.place();
    Cursor runs = first_run;
    for (int64_t i = 0, length; i < inner.count; i += length, runs.Advance(length)) {
      length = Min(Min(runs.run_length(), inner.count - i), max_length);
      WithStorage<To>(operand.storage, source.data, [&]<typename From>(const From* data) {
        RunCopier<Unit, To, From>{operand,
                                  data,
                                  lines.run_dim(),
                                  runs.run_dim(),
                                  length,
                                  start + runs.place(),
                                  {to[line] + i, to.stride}}
            .Copy(count);
      });
    }
  }
}

// The lines of an operand that is_matrix, where they lie.
template <typename T>
HLOJIT_INLINE Lines<const T> LinesInPlace(const Source& source, const T* data, int64_t outer,
                                          int64_t inner) {
  const int64_t stride = source.operand.outer.dims[0].stride;
  return {data + (source.offset + outer * stride + inner), stride};
}

// The elements at `outer` x `inner`, extended with zeros to `line_count` x `length`: where they
// lie if they can be read there, and otherwise in `staging`.
template <typename Unit, typename T>
HLOJIT_INLINE Lines<const T> Fetch(const Source& source, Range outer, Range inner,
                                   int64_t line_count, int64_t length, Lines<T> staging) {
  if (source.operand.is_matrix && IsStoredAs<T>(source.operand.storage) &&
      outer.count == line_count && inner.count == length) {
    return LinesInPlace(source, static_cast<const T*>(source.data), outer.first, inner.first);
  }
  Gather<Unit>(source, outer, inner, staging);
  if (inner.count < length) {
    for (int64_t i = 0; i < outer.count; ++i) Clear(staging[i] + inner.count, length - inner.count);
  }
  for (int64_t i = outer.count; i < line_count; ++i) Clear(staging[i], length);
  return {staging.data, staging.stride};
}

}  // namespace
}  // namespace hlojit::gemm
