// Sorting and selecting along rows, by keys that compare as unsigned integers.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

// Positions within a row take 32 bits.
inline constexpr int64_t kMaxSortLength = INT32_MAX;

// Followed by one byte for each key and then for each array to permute: its elements' size.
struct SortParams {
  int64_t length;
  int32_t key_count;  // The first key counts most.
  int32_t array_count;
};

// A stage with the buffers keys, arrays and results. Puts each row of the arrays in the ascending,
// stable order of the keys.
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
  int32_t use_avx2;
};

// A stage with the buffers operand, values and indices. Finds the k smallest keys of each row, in
// order, with the lower index first among equals.
extern "C" void hlojit_top_k(void* const* buffers, int64_t begin, int64_t end,
                             const StageEnvironment* environment);
int64_t TopKWorkspaceBytes(const TopKParams& params);

}  // namespace hlojit
