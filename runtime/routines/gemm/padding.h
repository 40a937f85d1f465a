// A convolution's input is copied once with its padding, so that every window is at a fixed offset.
//
// Padding takes no part in a convolution, but tiles multiply it as zeros, and zero times an
// infinite weight is NaN. So wherever they leave a NaN, the sum is taken again without the padding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hlojit/runtime/routines/gemm/gather.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit::gemm {
namespace {

// The input's index for an index of the padded copy, or -1 if that is padding.
HLOJIT_INLINE int64_t InputIndex(const PaddedDim& dim, int64_t padded_index) {
  int64_t index = padded_index - dim.low;
  if (dim.dilation > 1) index = index % dim.dilation == 0 ? index / dim.dilation : -1;
  return index >= 0 && index < dim.size ? index : -1;
}

// Writes bytes [begin, end) of the padded slab at `to`, whose dimensions are those from `d` on.
inline void Pad(const Padding& padding, int64_t d, const std::byte* from, std::byte* to,
                int64_t begin, int64_t end) {
  const PaddedDim& dim = padding.dims[d];
  if (d == padding.rank - 1) {
    const int64_t first = Min(Max(dim.low, begin), end);
    const int64_t last = Max(Min(dim.low + dim.size, end), first);
    Clear(to + begin, first - begin);
    if (first < last) std::memcpy(to + first, from + (first - dim.low), last - first);
    return Clear(to + last, end - last);
  }
  for (int64_t i = begin / dim.padded_stride; i * dim.padded_stride < end; ++i) {
    const int64_t start = i * dim.padded_stride;
    const int64_t first = Max(begin - start, 0);
    const int64_t last = Min(end - start, dim.padded_stride);
    if (const int64_t index = InputIndex(dim, i); index >= 0) {
      Pad(padding, d + 1, from + index * dim.stride, to + start, first, last);
    } else {
      Clear(to + start + first, last - first);
    }
  }
}

inline bool IsPadding(const Padding& padding, int64_t byte) {
  for (int64_t d = 0; d < padding.rank; ++d) {
    const PaddedDim& dim = padding.dims[d];
    if (InputIndex(dim, byte / dim.padded_stride) < 0) return true;
    byte %= dim.padded_stride;
  }
  return false;
}

// Walks one row of A or one column of B along the depth.
template <typename T>
class DepthWalk {
 public:
  DepthWalk(const Source& source, int64_t index, int64_t depth)
      : source_(source),
        start_(source.offset + Cursor(FreeAxis(source.operand), index).offset()),
        cursor_(DepthAxis(source.operand), depth) {}

  T Next() {
    const int64_t offset = start_ + cursor_.offset();
    cursor_.Advance(1);
    T element = 0;
    WithStorage<T>(source_.operand.storage, source_.data, [&](const auto* data) {
      element = LoadWidened<T, 1>(data + offset)[0];
      last_byte_ = offset * sizeof(*data);
    });
    return element;
  }

  bool ReadPadding(const Padding& padding) const {
    return source_.operand.is_padded && IsPadding(padding, last_byte_);
  }

 private:
  const Source& source_;
  int64_t start_;
  Cursor cursor_;
  int64_t last_byte_ = 0;
};

template <typename T>
T SumWithoutPadding(const Padding& padding, DepthWalk<T> a, DepthWalk<T> b, int64_t depth) {
  constexpr int64_t kBlock = 1024;  // As long as a tile's longest chain, and so as accurate.
  T sum = 0;
  for (int64_t k = 0; k < depth;) {
    T block = 0;
    for (const int64_t end = Min(k + kBlock, depth); k < end; ++k) {
      const T term = a.Next() * b.Next();
      if (!__builtin_isnan(term)) {
        block += term;
      } else if (!a.ReadPadding(padding) && !b.ReadPadding(padding)) {
        return term;
      }
    }
    sum += block;
  }
  return sum;
}

// True if there is a NaN, and sometimes if there are only large numbers or infinities.
template <int kCount, typename T>
bool MayHaveNan(Lines<T> c, int64_t rows, int64_t columns) {
  using V = Vector<T, kCount>;
  if constexpr (kCount > 1) {
    if (columns < kCount) return MayHaveNan<kCount / 2>(c, rows, columns);
  }
  V total = {};
  for (int64_t i = 0; i < rows; ++i) {
    V sum = Load<V>(c[i] + columns - kCount);
    for (int64_t j = 0; j < columns - kCount; j += kCount) sum += Load<V>(c[i] + j);
    total += sum;
  }
  bool found = false;
  for (int lane = 0; lane < kCount; ++lane) found |= __builtin_isnan(total[lane]) != 0;
  return found;
}

// `c` starts at the first of `rows` and `columns`.
template <int kLanes, typename T>
void TakeOutPadding(const Padding& padding, const Source& a, const Source& b, Range rows,
                    Range columns, Range depth, Lines<T> c) {
  if (!MayHaveNan<kLanes>(c, rows.count, columns.count)) return;
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j) {
      if (!__builtin_isnan(c[i][j])) continue;
      c[i][j] = SumWithoutPadding<T>(padding, {a, rows.first + i, depth.first},
                                     {b, columns.first + j, depth.first}, depth.count);
    }
  }
}

}  // namespace
}  // namespace hlojit::gemm
