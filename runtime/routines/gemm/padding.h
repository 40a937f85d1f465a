// Padding takes no part in a convolution, but tiles multiply it as zeros, and zero times an
// infinite weight is NaN. So wherever they leave a NaN, the sum is taken again without the padding.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/gemm/gather.h"
#include "hlojit/runtime/routines/gemm/vectors.h"

namespace hlojit::gemm {
namespace {

// Walks one row of A or one column of B along the depth.
class DepthWalk {
 public:
  DepthWalk(const Source& source, int64_t index, int64_t depth)
      : source_(source),
        start_(Origin(source) + Cursor(Along(source.operand, false), index).place()),
        cursor_(Along(source.operand, true), depth) {}

  // Reads the next element, unless it is padding.
  template <typename T>
  bool Next(T& element) {
    Place place = start_ + cursor_.place();
    cursor_.Advance(1);
    if (ClipRun(source_.operand, Dim{}, 1, place).count == 0) return false;
    WithStorage<T>(source_.operand.storage, source_.data,
                   [&](const auto* data) { element = LoadWidened<T, 1>(data + place.offset)[0]; });
    return true;
  }

 private:
  static const Axis& Along(const Operand& operand, bool depth) {
    return (operand.depth_is_inner != 0) == depth ? operand.inner : operand.outer;
  }

  const Source& source_;
  Place start_;
  Cursor cursor_;
};

template <typename T>
T SumWithoutPadding(const Source& a, const Source& b, int64_t row, int64_t column, Range depth) {
  DepthWalk a_walk(a, row, depth.first);
  DepthWalk b_walk(b, column, depth.first);
  constexpr int64_t kBlock = 1024;  // As long as a tile's longest chain, and so as accurate.
  T sum = 0;
  for (int64_t k = 0; k < depth.count && !__builtin_isnan(sum);) {
    T block = 0;
    for (const int64_t end = Min(k + kBlock, depth.count); k < end && !__builtin_isnan(block);
         ++k) {
      T x = 0;
      T y = 0;
      b_walk.Next(y);
      if (a_walk.Next(x)) block += x * y;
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
void TakeOutPadding(const Source& a, const Source& b, Range rows, Range columns, Range depth,
                    Lines<T> c) {
  if (!MayHaveNan<kLanes>(c, rows.count, columns.count)) return;
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j) {
      if (!__builtin_isnan(c[i][j])) continue;
      c[i][j] = SumWithoutPadding<T>(a, b, rows.first + i, columns.first + j, depth);
    }
  }
}

}  // namespace
}  // namespace hlojit::gemm
