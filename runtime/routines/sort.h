// Sorting and selecting along rows, by keys that compare as unsigned integers.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// Positions within a row take 32 bits.
inline constexpr int64_t kMaxSortLength = INT32_MAX;

// A sorting network takes so many rows at once, of at most this length.
inline constexpr int64_t kSortColumns = 8;
inline constexpr int64_t kMaxBatchSortLength = 1 << 13;
// Threads share a long row in so many parts, which seldom exceed twice their share.
inline constexpr int64_t kSortParts = 32;
constexpr int64_t UsualPartLimit(int64_t length) { return 2 * length / kSortParts; }

// Followed by one byte for each key and then for each array to permute: its elements' size.
struct SortParams {
  enum class Method : int32_t {
    kRows,     // A radix sort of each row.
    kBatches,  // A sorting network, for short rows with one key.
    // Three stages that share long rows among threads. The first finds the keys that cut a row's
    // result into kSortParts parts. The others have kSortParts rows for each of the arrays': one
    // deals a chunk of elements out to the parts, and one sorts a part.
    kSample,
    kPartition,
    kParts,
  };
  int64_t length;
  int64_t inner;      // The arrays are [outer, length, inner]. Only kBatches takes more than 1.
  int32_t key_count;  // The first key counts most.
  int32_t array_count;
  Method method;
  int32_t vector_bytes;
};

// What the stages that share a row pass on about it: the least key of each part, and where each
// chunk's items for each part begin.
using SortSplitters = uint64_t[kSortParts];
using SortBounds = uint32_t[kSortParts][kSortParts + 1];

// Puts each row of the arrays in the ascending, stable order of the keys. The buffers are keys,
// arrays and results. Where rows are shared, only kParts has the results, and temporaries follow,
// each with an entry for each row:
//   kSample     SortSplitters
//   kPartition  SortSplitters, SortBounds, a key and an index for each element
//   kParts      a radix sort's workspace, and the last two of those
extern "C" void hlojit_sort(void* const* buffers, int64_t begin, int64_t end,
                            const StageEnvironment* environment);
int64_t RadixSortWorkspaceBytes(int64_t length, int widest_key_bytes);

// An element's key is its bits, xor one mask or the other as its sign bit says.
struct TopKParams {
  int64_t length;
  int64_t k;
  uint64_t sign_bit;
  uint64_t mask_if_clear;
  uint64_t mask_if_set;
  int32_t element_bytes;
  int16_t vector_bytes;
  int16_t sorts_batches;  // Rows are so short that it is faster to sort them whole.
};

// A stage with the buffers operand, values and indices. Finds the k smallest keys of each row, in
// order, with the lower index first among equals.
extern "C" void hlojit_top_k(void* const* buffers, int64_t begin, int64_t end,
                             const StageEnvironment* environment);
int64_t TopKWorkspaceBytes(const TopKParams& params);

}  // namespace hlojit
