// The microkernels. In each, an element's sum starts from zero, runs through the depth in an order
// that the tile's shape does not affect, and is then stored or added to C.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/gemm/gather.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit::gemm {
namespace {

// How far ahead tiles ask for B: further down a panel, or along the lines that are read in place.
inline constexpr int kPrefetchBytes = 384;
inline constexpr int kPrefetchRows = 2;
inline constexpr int kForReading = 0, kIntoL2 = 2;

// Rows of A. Word k of row i is at rows[i] + depth[k], which serves for any strides, and so for the
// windows of a convolution.
template <typename T>
struct ScatteredRows {
  ScatteredLines<const T> rows;
  const int64_t* depth;
};

// A product of blocks. B is in panels, and can be read up to a whole vector past its last column.
template <typename Math, typename BLines>
struct Block {
  ScatteredRows<typename Math::Element> a;
  BLines b;  // The first panel, with a line for each word of depth.
  Lines<typename Math::Sum> c;
  int64_t rows, columns, words;
  int64_t panel_columns, panel_stride = 0;
  bool accumulate = false;
  int64_t rows_ahead = 0;  // If A is a matrix in place, how many of its rows are still to come.
};

// Stores or adds the first `count` of `sums`, fewer than 2 * kCount.
template <int kCount, typename T>
HLOJIT_INLINE void UpdateSome(const T* sums, int64_t count, bool accumulate, T* c) {
  using V = Vector<T, kCount>;
  const int64_t done = count & kCount;
  if (done != 0) Store(c, accumulate ? Load<V>(c) + Load<V>(sums) : Load<V>(sums));
  if constexpr (kCount > 1) UpdateSome<kCount / 2>(sums + done, count, accumulate, c + done);
}

template <int kLanes, typename T>
[[gnu::noinline]] void UpdateRows(const T* sums, int rows, int64_t count, bool accumulate,
                                  Lines<T> c) {
  for (int i = 0; i < rows; ++i) UpdateSome<kLanes / 2>(sums + i * kLanes, count, accumulate, c[i]);
}

// Stores or adds the first `count` lanes of each vector.
template <int kRows, typename V, typename T>
HLOJIT_INLINE void UpdateEdge(V (&sums)[kRows], int64_t count, bool accumulate, Lines<T> c) {
  if constexpr (kHasMaskedMoves) {
    // Loads come first, since each would wait for a store that its whole width overlaps.
    if (accumulate) {
      HLOJIT_UNROLL
      for (int i = 0; i < kRows; ++i) sums[i] = LoadFirst<V>(c[i], count * sizeof(T)) + sums[i];
    }
    HLOJIT_UNROLL
    for (int i = 0; i < kRows; ++i) StoreFirst(c[i], count * sizeof(T), sums[i]);
  } else {
    UpdateRows<sizeof(V) / sizeof(T)>(reinterpret_cast<const T*>(sums), kRows, count, accumulate,
                                      c);
  }
}

// Broadcasts from kRows rows of A against kVectors vectors of B, which hold `columns` columns.
template <typename Math, int kRows, int kVectors, typename BLines>
HLOJIT_INLINE void MultiplyTile(ScatteredRows<typename Math::Element> a, BLines b,
                                Lines<typename Math::Sum> c, int64_t words, int64_t columns,
                                bool accumulate) {
  using Word = Math::Word;
  using Sums = Math::Sums;
  constexpr int kLanes = Math::kLanes;
  Sums sums[kRows][kVectors];
  HLOJIT_UNROLL
  for (int i = 0; i < kRows; ++i) {
    HLOJIT_UNROLL
    for (int j = 0; j < kVectors; ++j) sums[i][j] = Sums{};
  }
  const typename Math::Element* rows[kRows];
  HLOJIT_UNROLL
  for (int i = 0; i < kRows; ++i) rows[i] = a.rows[i];
  int64_t k = 0;
  do {
    const auto* line = b[k];
    const int64_t at = a.depth[k];
    typename Math::Words vectors[kVectors];
    HLOJIT_UNROLL
    for (int j = 0; j < kVectors; ++j) vectors[j] = LoadWidened<Word, kLanes>(line + j * kLanes);
    HLOJIT_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const auto word = Splat<typename Math::Words>(Load<Word>(rows[i] + at));
      HLOJIT_UNROLL
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = Math::Accumulate(sums[i][j], word, vectors[j]);
      }
    }
    // Scattered lines overlap or are short, so what follows each is in the cache or is not wanted.
    if constexpr (requires { b.stride; }) {
      HLOJIT_UNROLL
      for (size_t byte = 0; byte < kVectors * kLanes * sizeof(*line); byte += kCacheLineBytes) {
        __builtin_prefetch(reinterpret_cast<const char*>(line) + byte + kPrefetchBytes);
      }
    }
  } while (++k < words);

  constexpr int64_t kLast = (kVectors - 1) * kLanes;
  const bool has_edge = columns < kVectors * kLanes;
  HLOJIT_UNROLL
  for (int j = 0; j < kVectors; ++j) {
    if (j == kVectors - 1 && has_edge) break;
    HLOJIT_UNROLL
    for (int i = 0; i < kRows; ++i) {
      auto* to = c[i] + j * kLanes;
      Store(to, accumulate ? Load<Sums>(to) + sums[i][j] : sums[i][j]);
    }
  }
  if (!has_edge) return;
  Sums edge[kRows];
  HLOJIT_UNROLL
  for (int i = 0; i < kRows; ++i) edge[i] = sums[i][kVectors - 1];
  UpdateEdge(edge, columns - kLast, accumulate,
             Lines<typename Math::Sum>{c.data + kLast, c.stride});
}

// Covers `columns` columns of one panel with tiles of kVectors vectors, then a narrower one.
template <typename Math, int kRows, int kVectors, typename BLines>
HLOJIT_INLINE void MultiplyPanel(ScatteredRows<typename Math::Element> a, BLines b,
                                 Lines<typename Math::Sum> c, int64_t words, int64_t columns,
                                 bool accumulate) {
  constexpr int64_t kWidth = kVectors * Math::kLanes;
  for (; columns > kWidth - Math::kLanes; columns -= kWidth, b.data += kWidth, c.data += kWidth) {
    MultiplyTile<Math, kRows, kVectors>(a, b, c, words, columns, accumulate);
    if (columns <= kWidth) return;
  }
  if constexpr (kVectors > 1) {
    MultiplyPanel<Math, kRows, Min(kVectors - 1, kMaxTileVectors)>(a, b, c, words, columns,
                                                                   accumulate);
  }
}

// Takes `rows` rows, at most kRows, across all the panels, so that those rows stay in the L1 cache.
template <typename Math, int kRows = kTileRows, typename BLines>
[[gnu::noinline]] void MultiplyStrip(const Block<Math, BLines>& block, int64_t row, int64_t rows) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return MultiplyStrip<Math, kRows - 1>(block, row, rows);
  }
  // Beside the sums, registers hold one line of B and one word of A.
  constexpr int kVectors = kRows == 1
                               ? kOneRowVectors
                               : Min(kMaxTileVectors, (Math::Unit::kRegisters - 1) / (kRows + 1));
  const ScatteredRows<typename Math::Element> strip{{block.a.rows.data, block.a.rows.offsets + row},
                                                    block.a.depth};
  BLines panel = block.b;
  int64_t next_row = row + kRows;
  const int64_t next_end = Min(next_row + kRows, block.rows_ahead);
  for (int64_t j = 0; j < block.columns; j += block.panel_columns) {
    // Each of the first panels asks for a share of the next strip.
    for (int i = 0; i < kPrefetchRows && next_row < next_end; ++i, ++next_row) {
      for (int64_t k = 0; k < block.words; k += kCacheLineBytes / sizeof(typename Math::Word)) {
        __builtin_prefetch(block.a.rows[next_row] + k * Math::kWordDepth, kForReading, kIntoL2);
      }
    }
    MultiplyPanel<Math, kRows, kVectors>(strip, panel, {block.c[row] + j, block.c.stride},
                                         block.words, Min(block.panel_columns, block.columns - j),
                                         block.accumulate);
    panel.data += block.panel_stride;
  }
}

template <typename Math, typename BLines>
HLOJIT_INLINE void MultiplyBlock(const Block<Math, BLines>& block) {
  for (int64_t row = 0, rows; row < block.rows; row += rows) {
    // The last two strips share their rows evenly, since a thin one waits on its own sums.
    const int64_t left = block.rows - row;
    rows = left <= kTileRows ? left : Min(kTileRows, CeilDiv(left, 2));
    MultiplyStrip(block, row, rows);
  }
}

// Multiplies lines that both run along the depth. A is widened as it is read.
template <typename Math, int kColumns, typename A, typename T = Math::Sum>
HLOJIT_INLINE void InnerTile(const A* const (&a)[kInnerRows], Lines<const T> b, int64_t depth,
                             T (&totals)[kInnerRows][kInnerColumns]) {
  using Sums = Math::Sums;
  constexpr int kLanes = Math::kLanes;
  const auto add_products = [&](Sums(&sums)[kInnerRows][kColumns], int64_t k, auto mask) {
    HLOJIT_UNROLL
    for (int i = 0; i < kInnerRows; ++i) {
      const Sums line = mask(LoadWidened<T, kLanes>(a[i] + k));
      HLOJIT_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        sums[i][j] = Math::Accumulate(sums[i][j], line, mask(Load<Sums>(b[j] + k)));
      }
    }
  };
  Sums lanes[kInnerRows][kColumns] = {};
  int64_t k = 0;
  while (k + kLanes <= depth) {
    Sums sums[kInnerRows][kColumns] = {};
    for (const int64_t end = Min(k + kInnerChain * kLanes, depth); k + kLanes <= end; k += kLanes) {
      add_products(sums, k, [](Sums x) { return x; });
    }
    HLOJIT_UNROLL
    for (int i = 0; i < kInnerRows; ++i) {
      HLOJIT_UNROLL
      for (int j = 0; j < kColumns; ++j) lanes[i][j] += sums[i][j];
    }
  }
  if (k > 0 && k < depth) {  // The last vector moves back, and its repeated lanes become zeros.
    const auto is_new = LaneNumbers<T, kLanes>() >= static_cast<T>(kLanes - (depth - k));
    add_products(lanes, depth - kLanes, [&](Sums x) { return is_new ? x : Sums{}; });
    k = depth;
  }
  HLOJIT_UNROLL
  for (int i = 0; i < kInnerRows; ++i) {
    HLOJIT_UNROLL
    for (int j = 0; j < kColumns; ++j) totals[i][j] = SumLanes<T, kLanes>(lanes[i][j]);
  }
  for (; k < depth; ++k) {
    HLOJIT_UNROLL
    for (int i = 0; i < kInnerRows; ++i) {
      const T element = LoadWidened<T, 1>(a[i] + k)[0];
      HLOJIT_UNROLL
      for (int j = 0; j < kColumns; ++j) totals[i][j] += element * b[j][k];
    }
  }
}

// C[i][j * column_stride] is the product of line i of `a` and line j of `b`.
template <typename Math, typename A, typename T = Math::Sum>
void InnerProducts(Lines<const A> a, int64_t rows, Lines<const T> b, int64_t columns, int64_t depth,
                   bool accumulate, Lines<T> c, int64_t column_stride) {
  for (int64_t row = 0; row < rows; row += kInnerRows) {
    const A* lines[kInnerRows];  // Past the end, the last line is multiplied again.
    for (int i = 0; i < kInnerRows; ++i) lines[i] = a[Min(row + i, rows - 1)];
    for (int64_t column = 0; column < columns; column += kInnerColumns) {
      T totals[kInnerRows][kInnerColumns];
      const int64_t count = Min(kInnerColumns, columns - column);
      if (count == kInnerColumns) {
        InnerTile<Math, kInnerColumns>(lines, Lines<const T>{b[column], b.stride}, depth, totals);
      } else {
        InnerTile<Math, 1>(lines, Lines<const T>{b[column], b.stride}, depth, totals);
      }
      for (int64_t j = 0; j < count; ++j) {
        for (int64_t i = 0; i < Min(kInnerRows, rows - row); ++i) {
          T& total = c[row + i][(column + j) * column_stride];
          total = accumulate ? total + totals[i][j] : totals[i][j];
        }
      }
    }
  }
}

}  // namespace
}  // namespace hlojit::gemm
