// A stable sort of several short rows at once, by the network of sorting_network.h.
#pragma once

#include <algorithm>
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

  // Orders up to kSortColumns rows of `elements` by the unsigned `key` of each.
  template <typename T>
  void Sort(const T* elements, int64_t rows, auto key) {
    const int64_t length = length_;
    uint64_t least = 0;
    int shift = 0;
    if constexpr (8 * sizeof(T) > kKeyBits) {
      uint64_t greatest = least = key(elements[0]);
      for (int64_t i = 1; i < rows * length; ++i) {
        least = std::min<uint64_t>(least, key(elements[i]));
        greatest = std::max<uint64_t>(greatest, key(elements[i]));
      }
      shift = std::bit_width((greatest - least) >> kKeyBits);
    }
    int64_t starts[kSortColumns];  // Spare columns repeat the last row.
    for (int64_t row = 0; row < kSortColumns; ++row) starts[row] = std::min(row, rows - 1) * length;
    uint64_t* item = items_;
    for (int64_t i = 0; i < length; ++i) {
#pragma GCC unroll 8
      for (const int64_t start : starts) {
        *item++ = (key(elements[start + i]) - least) >> shift << kIndexBits | (kLeadingOne + i);
      }
    }
    sort_columns_(items_, length);
    if (shift == 0 || !HasTies()) return;
    for (int64_t row = 0; row < rows; ++row) {
      BreakTies(items_ + row, [&](int64_t i) { return key(elements[starts[row] + i]) - least; });
    }
  }

  // Gives, for each place in a sorted row, the index of the element that belongs there.
  auto Order(int64_t row) const {
    return [column = items_ + row](int64_t i) { return column[i * kSortColumns] & kIndexMask; };
  }

 private:
  static constexpr int kIndexBits = std::countr_zero(uint64_t{kMaxBatchSortLength});
  static constexpr uint64_t kIndexMask = kMaxBatchSortLength - 1;
  static constexpr int kKeyBits = 61 - kIndexBits;
  static constexpr uint64_t kLeadingOne = uint64_t{1} << 61;  // Makes an item a normal double.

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
};

}  // namespace hlojit
