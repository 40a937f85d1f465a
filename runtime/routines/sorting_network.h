// Batcher's bitonic sort, with one list in each lane of a vector, so that it needs no shuffles and
// no branches. Compiled once for each vector unit; see vectors.h.
//
// Two sorted blocks are merged by comparing each item with its mirror image, and then with the item
// half a block away, a quarter, and so on. Up to three such rounds are done in registers at once.
// Every comparison puts the larger item later, so a list can be padded just by pretending that the
// largest item follows it.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/sort.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit {
namespace {

template <int kVectorBytes>
class SortingNetwork {
  // Every vector unit has the minimum of doubles, but few have that of 64-bit integers.
  using V = gemm::Vector<double, kVectorBytes / sizeof(double)>;

 public:
  SortingNetwork(uint64_t* items, int64_t count) : items_(items), count_(count) {}

  void Sort() const {
    for (int64_t first = 0; first < count_; first += 8) {
      Update<8>(first, first + 4, 1, [](V(&x)[8]) {
        Rounds<2, true>(x);
        Rounds<4, true>(x);
        Rounds<8, true>(x);
      });
    }
    for (int log2_size = 4; int64_t{1} << (log2_size - 1) < count_; ++log2_size) {
      const int odd_rounds = (log2_size - 1) % 3 + 1;
      const int64_t size = int64_t{1} << log2_size;
      if (odd_rounds == 1) Pass<2, true>(size);
      if (odd_rounds == 2) Pass<4, true>(size);
      if (odd_rounds == 3) Pass<8, true>(size);
      for (int64_t left = size >> odd_rounds; left > 1; left /= 8) Pass<8, false>(left);
    }
  }

 private:
  // The rounds that merge each block of kSize items.
  template <int kSize, bool kMirrors, int kCount>
  HLOJIT_INLINE static void Rounds(V (&x)[kCount]) {
    HLOJIT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int partner = i ^ (kMirrors ? kSize - 1 : kSize / 2);
      if (partner < i) continue;
      const V a = x[i], b = x[partner];
      x[i] = a < b ? a : b;
      x[partner] = b < a ? a : b;
    }
    if constexpr (kSize > 2) Rounds<kSize / 2, false>(x);
  }

  // The first log2(kCount) rounds on each block of `size` items.
  template <int kCount, bool kMirrors>
  HLOJIT_INLINE void Pass(int64_t size) const {
    const int64_t stride = size / kCount;
    for (int64_t block = 0; block + stride < count_; block += size) {
      for (int64_t i = 0; i < stride; ++i) {
        Update<kCount>(block + i, block + size / 2 + (kMirrors ? stride - 1 - i : i), stride,
                       [](V(&x)[kCount]) { Rounds<kCount, kMirrors>(x); });
      }
    }
  }

  // Applies `change` to kCount items, half of them from `low` on and half from `high` on.
  template <int kCount>
  HLOJIT_INLINE void Update(int64_t low, int64_t high, int64_t stride, auto change) const {
    const auto with_limit = [&](int64_t limit) {
      const auto place = [&](int r) {
        const int64_t i = r < kCount / 2 ? low + r * stride : high + (r - kCount / 2) * stride;
        return items_ + gemm::Min(i, limit) * kSortColumns;
      };
      V x[kCount];
      HLOJIT_UNROLL
      for (int r = 0; r < kCount; ++r) x[r] = gemm::Load<V>(place(r));
      change(x);
      HLOJIT_UNROLL
      for (int r = 0; r < kCount; ++r) gemm::Store(place(r), x[r]);
    };
    high + (kCount / 2 - 1) * stride < count_ ? with_limit(INT64_MAX) : with_limit(count_);
  }

  uint64_t* const items_;
  const int64_t count_;
};

// Sorts each column of a matrix [count + 1, kSortColumns], whose last row holds the largest items.
// The items are the bits of positive, normal doubles, which have the same order.
template <int kVectorBytes>
[[gnu::flatten]] void SortColumns(uint64_t* items, int64_t count) {
  for (int column = 0; column < kSortColumns; column += kVectorBytes / sizeof(double)) {
    SortingNetwork<kVectorBytes>(items + column, count).Sort();
  }
}

}  // namespace
}  // namespace hlojit
