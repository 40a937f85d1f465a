#include "hlojit/runtime/routines/sort.h"

#include <algorithm>
#include <cstddef>

#include "hlojit/runtime/routines/radix_sort.h"

namespace hlojit {
namespace {

// Calls `f` with `buffer` from element `start` on, as unsigned integers of `bytes` bytes.
void WithRow(void* buffer, int bytes, int64_t start, auto f) {
  switch (bytes) {
    case 1:
      return f(static_cast<uint8_t*>(buffer) + start);
    case 2:
      return f(static_cast<uint16_t*>(buffer) + start);
    case 4:
      return f(static_cast<uint32_t*>(buffer) + start);
    default:
      return f(static_cast<uint64_t*>(buffer) + start);
  }
}

template <typename Key>
void SortRow(void* const* buffers, int64_t row, const SortParams& params, const uint8_t* sizes,
             void* workspace) {
  const int64_t length = params.length;
  auto* items = static_cast<Keyed<Key>*>(workspace);
  for (int64_t i = 0; i < length; ++i) items[i].index = i;
  // Each sort is stable, so sorting by the keys from last to first gives their joint order.
  for (int k = params.key_count - 1; k >= 0; --k) {
    WithRow(buffers[k], sizes[k], row * length, [&](const auto* keys) {
      for (int64_t i = 0; i < length; ++i) items[i].key = keys[items[i].index];
    });
    RadixSort(items, items + length, length);
  }
  for (int a = params.key_count; a < params.key_count + params.array_count; ++a) {
    WithRow(buffers[a], sizes[a], row * length, [&]<typename T>(const T* array) {
      T* result = static_cast<T*>(buffers[a + params.array_count]) + row * length;
      for (int64_t i = 0; i < length; ++i) result[i] = array[items[i].index];
    });
  }
}

}  // namespace

void hlojit_sort(void* const* buffers, int64_t begin, int64_t end,
                 const StageEnvironment* environment) {
  const auto* params = static_cast<const SortParams*>(environment->params);
  const auto* sizes = reinterpret_cast<const uint8_t*>(params + 1);
  const bool has_long_key = *std::max_element(sizes, sizes + params->key_count) == 8;
  const auto sort_row = has_long_key ? SortRow<uint64_t> : SortRow<uint32_t>;
  for (int64_t row = begin; row < end; ++row) {
    sort_row(buffers, row, *params, sizes, environment->workspace);
  }
}

int64_t RadixSortWorkspaceBytes(int64_t length, int widest_key_bytes) {
  const size_t item_bytes =
      widest_key_bytes == 8 ? sizeof(Keyed<uint64_t>) : sizeof(Keyed<uint32_t>);
  return 2 * length * item_bytes;
}

}  // namespace hlojit
