// A stable sort of several short rows at once, by the network of sorting_network.h.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "hlojit/runtime/routines/sort.h"
#include "hlojit/runtime/routines/vector_routines.h"

namespace hlojit {

// An item is a key's leading bits followed by the element's index, which keeps the sort stable.
class BatchSort {
 public:
  static int64_t WorkspaceBytes(int64_t length) {
    return ((length + 1) * kSortColumns + length) * sizeof(uint64_t);
  }

  BatchSort(int64_t length, int vector_bytes, void* workspace)
      : length_(length),
        sort_columns_(VectorRoutinesFor(vector_bytes).sort_columns),
        items_(static_cast<uint64_t*>(workspace)),
        run_(items_ + (length + 1) * kSortColumns) {
    std::fill_n(items_ + length * kSortColumns, kSortColumns, 2 * kLeadingOne - 1);
  }

  // Turns to the rows from `first` on, of an array [outer, length, inner]. Spare columns repeat the
  // one before `end`.
  void TakeRows(int64_t first, int64_t end, int64_t inner) {
    stride_ = inner;
    int64_t start = first / inner * length_ * inner + first % inner;
    for (int64_t row = first, column = first % inner; row < first + kSortColumns; ++row) {
      starts_[row - first] = start;
      if (row + 1 >= end) continue;
      ++start;
      if (++column < inner) continue;
      column = 0;
      start += (length_ - 1) * inner;
    }
  }

  // Orders those rows by the unsigned `key` of each element.
  template <typename T>
  void Sort(const T* elements, auto key) {
    uint64_t least = 0;
    int shift = 0;
    if constexpr (8 * sizeof(T) > kKeyBits) {
      uint64_t greatest = least = key(elements[starts_[0]]);
      ForEachPlace([&](int64_t, int64_t, int64_t, int64_t place) {
        least = std::min<uint64_t>(least, key(elements[place]));
        greatest = std::max<uint64_t>(greatest, key(elements[place]));
      });
      shift = std::bit_width((greatest - least) >> kKeyBits);
    }
    ForEachPlace([=, items = items_](int64_t i, int64_t column, int64_t, int64_t place) {
      items[i * kSortColumns + column] =
          (key(elements[place]) - least) >> shift << kIndexBits | (kLeadingOne + i);
    });
    sort_columns_(items_, length_);
    if (shift == 0 || !HasTies()) return;
    for (int64_t column = 0; column < kSortColumns; ++column) {
      BreakTies(items_ + column,
                [&](int64_t i) { return key(elements[starts_[column] + i * stride_]) - least; });
    }
  }

  // The index of the element that belongs at place i of a sorted row.
  int64_t Index(int64_t i, int64_t column) const {
    return items_[i * kSortColumns + column] & kIndexMask;
  }

  // Puts those rows of any array in that order.
  template <typename T>
  void Permute(const T* array, T* result) const {
    ForEachPlace([=, items = items_, stride = stride_](int64_t i, int64_t column, int64_t start,
                                                       int64_t place) {
      result[place] = array[start + (items[i * kSortColumns + column] & kIndexMask) * stride];
    });
  }

 private:
  static constexpr int kIndexBits = std::countr_zero(uint64_t{kMaxBatchSortLength});
  static constexpr uint64_t kIndexMask = kMaxBatchSortLength - 1;
  static constexpr int kKeyBits = 61 - kIndexBits;
  static constexpr uint64_t kLeadingOne = uint64_t{1} << 61;  // Makes an item a normal double.

  // Calls `visit` with an element's index and column, and the offsets of its row and of itself.
  void ForEachPlace(auto visit) const {
    const std::array starts = starts_;  // Copies, which no store can seem to change.
    for (int64_t i = 0, length = length_, stride = stride_; i < length; ++i) {
#pragma GCC unroll 8
      for (int64_t column = 0; column < kSortColumns; ++column) {
        visit(i, column, starts[column], starts[column] + i * stride);
      }
    }
  }

  static bool AreTied(uint64_t x, uint64_t y) { return (x ^ y) <= kIndexMask; }

  bool HasTies() const {
    uint64_t borrows = 0;
    for (int64_t i = kSortColumns; i < length_ * kSortColumns; ++i) {
      borrows |= (items_[i] ^ items_[i - kSortColumns]) - kMaxBatchSortLength;
    }
    return borrows >> 63 != 0;
  }

  // Sorts each run of items with equal leading bits by the keys' other bits.
  void BreakTies(uint64_t* column, auto key_at) const {
    const auto item = [&](int64_t i) -> uint64_t& { return column[i * kSortColumns]; };
    for (int64_t begin = 0, end = 1; begin < length_; begin = end++) {
      while (end < length_ && AreTied(item(begin), item(end))) ++end;
      if (end - begin == 1) continue;
      for (int64_t i = begin; i < end; ++i) {
        run_[i] = key_at(item(i) & kIndexMask) << kIndexBits | (item(i) & kIndexMask);
      }
      if (std::is_sorted(run_ + begin, run_ + end)) continue;
      std::sort(run_ + begin, run_ + end);
      for (int64_t i = begin; i < end; ++i) item(i) = run_[i];
    }
  }

  const int64_t length_;
  const decltype(VectorRoutines::sort_columns) sort_columns_;
  uint64_t* const items_;  // [length + 1, kSortColumns].
  uint64_t* const run_;
  std::array<int64_t, kSortColumns> starts_ = {};
  int64_t stride_ = 1;
};

}  // namespace hlojit
