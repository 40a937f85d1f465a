#include "hlojit/runtime/routines/sort.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>

#include "hlojit/runtime/routines/batch_sort.h"
#include "hlojit/runtime/routines/radix_sort.h"

namespace hlojit {
namespace {

// Keys that are looked at for each part of a row. The parts then differ by about a fifth.
constexpr int64_t kSamplesPerPart = 32;

template <typename Key>
class Sorter {
 public:
  Sorter(void* const* buffers, const StageEnvironment& environment)
      : p_(*static_cast<const SortParams*>(environment.params)),
        sizes_(reinterpret_cast<const uint8_t*>(&p_ + 1)),
        buffers_(buffers),
        temporaries_(buffers + p_.key_count +
                     p_.array_count * (p_.method == SortParams::Method::kParts ? 2 : 1)),
        workspace_(environment.workspace) {}

  void Run(int64_t begin, int64_t end) const {
    using enum SortParams::Method;
    if (p_.method == kBatches) return SortBatches(begin, end);
    for (int64_t i = begin; i < end; ++i) {
      if (p_.method == kRows) SortRow(i);
      if (p_.method == kSample) Sample(i);
      if (p_.method == kPartition) Partition(i / kSortParts, i % kSortParts);
      if (p_.method == kParts) SortPart(i / kSortParts, i % kSortParts);
    }
  }

 private:
  // Calls `f` with an operand from one row on, as unsigned integers.
  void WithRow(int operand, int64_t row, auto f) const {
    const void* buffer = buffers_[operand];
    switch (sizes_[operand]) {
      case 1:
        return f(static_cast<const uint8_t*>(buffer) + row * p_.length);
      case 2:
        return f(static_cast<const uint16_t*>(buffer) + row * p_.length);
      case 4:
        return f(static_cast<const uint32_t*>(buffer) + row * p_.length);
      default:
        return f(static_cast<const uint64_t*>(buffer) + row * p_.length);
    }
  }

  // Calls `f` with each array to permute and its result, from one row on.
  void ForEachArray(int64_t row, auto f) const {
    for (int a = p_.key_count; a < p_.key_count + p_.array_count; ++a) {
      WithRow(a, row, [&]<typename T>(const T* array) {
        f(array, static_cast<T*>(buffers_[a + p_.array_count]) + row * p_.length);
      });
    }
  }

  void SortBatches(int64_t begin, int64_t end) const {
    BatchSort batch(p_.length, p_.vector_bytes, workspace_);
    for (int64_t first = begin; first < end; first += kSortColumns) {
      batch.TakeRows(first, end, p_.inner);
      WithRow(0, 0, [&](const auto* keys) { batch.Sort(keys, std::identity()); });
      ForEachArray(0, [&](const auto* array, auto* result) { batch.Permute(array, result); });
    }
  }

  void FetchKeys(int k, int64_t row, Keyed<Key>* items, int64_t count) const {
    WithRow(k, row, [&](const auto* keys) {
      for (int64_t i = 0; i < count; ++i) items[i].key = keys[items[i].index];
    });
  }

  // `items` has the elements that belong from place `first` on, with their last keys, and as much
  // room again. Each sort is stable, so sorting by the keys from last to first gives their joint
  // order.
  void SortItems(int64_t row, int64_t first, Keyed<Key>* items, int64_t count) const {
    for (int k = p_.key_count - 1; k >= 0; --k) {
      RadixSort(items, items + count, count);
      if (k > 0) FetchKeys(k - 1, row, items, count);
    }
    ForEachArray(row, [=](const auto* array, auto* result) {
      for (int64_t i = 0; i < count; ++i) result[first + i] = array[items[i].index];
    });
  }

  void SortRow(int64_t row) const {
    auto* items = static_cast<Keyed<Key>*>(workspace_);
    for (int64_t i = 0; i < p_.length; ++i) items[i].index = i;
    FetchKeys(p_.key_count - 1, row, items, p_.length);
    SortItems(row, 0, items, p_.length);
  }

  SortSplitters& SplittersOf(int64_t row) const {
    return static_cast<SortSplitters*>(temporaries_[0])[row];
  }
  SortBounds& BoundsOf(int64_t row) const { return static_cast<SortBounds*>(temporaries_[1])[row]; }
  Keyed<Key>* ItemsOf(int64_t row) const {
    return static_cast<Keyed<Key>*>(temporaries_[2]) + row * p_.length;
  }

  void Sample(int64_t row) const {
    constexpr int64_t kSamples = kSamplesPerPart * kSortParts;
    Keyed<Key> sample[2 * kSamples];
    for (uint32_t i = 0; i < kSamples; ++i) {
      // Steps of the golden ratio spread evenly, and do not fall in with a period of the data.
      const uint32_t fraction = i * 0x9E3779B9U;
      sample[i].index = fraction * p_.length >> 32;
    }
    FetchKeys(0, row, sample, kSamples);
    RadixSort(sample, sample + kSamples, kSamples);
    for (int64_t part = 0; part < kSortParts; ++part) {
      SplittersOf(row)[part] = sample[part * kSamplesPerPart].key;
    }
  }

  // Lists the elements in one chunk of a row by the part that their first key falls in.
  void Partition(int64_t row, int64_t chunk) const {
    const int64_t first = p_.length * chunk / kSortParts;
    const int64_t count = p_.length * (chunk + 1) / kSortParts - first;
    const uint64_t* least_keys = SplittersOf(row);
    auto* parts = static_cast<uint8_t*>(workspace_);
    uint32_t places[kSortParts + 1] = {};
    WithRow(0, row, [&](const auto* keys) {
      for (int64_t i = 0; i < count; ++i) {
        const uint64_t key = keys[first + i];
        int64_t part = 0;
#pragma GCC unroll 8
        for (int64_t step = kSortParts / 2; step > 0; step /= 2) {
          part += step * (key >= least_keys[part + step]);
        }
        parts[i] = part;
        ++places[part];
      }
    });
    std::exclusive_scan(places, std::end(places), places, static_cast<uint32_t>(first));
    std::ranges::copy(places, BoundsOf(row)[chunk]);
    WithRow(p_.key_count - 1, row, [&, items = ItemsOf(row)](const auto* keys) {
      for (int64_t i = first; i < first + count; ++i) {
        items[places[parts[i - first]]++] = {static_cast<Key>(keys[i]), static_cast<uint32_t>(i)};
      }
    });
  }

  void SortPart(int64_t row, int64_t part) const {
    int64_t first = 0, count = 0;
    for (const uint32_t* bounds : BoundsOf(row)) {
      first += bounds[part] - bounds[0];
      count += bounds[part + 1] - bounds[part];
    }
    auto* items = static_cast<Keyed<Key>*>(workspace_);
    if (count > UsualPartLimit(p_.length)) {  // Equal keys can put a whole row in one part.
      items = static_cast<Keyed<Key>*>(temporaries_[0]) + 2 * (row * p_.length + first);
    }
    Keyed<Key>* next = items;
    for (const uint32_t* bounds : BoundsOf(row)) {
      next = std::copy(ItemsOf(row) + bounds[part], ItemsOf(row) + bounds[part + 1], next);
    }
    SortItems(row, first, items, count);
  }

  const SortParams& p_;
  const uint8_t* const sizes_;
  void* const* const buffers_;
  void* const* const temporaries_;  // Of the stages that share rows.
  void* const workspace_;
};

}  // namespace

void hlojit_sort(void* const* buffers, int64_t begin, int64_t end,
                 const StageEnvironment* environment) {
  const auto* params = static_cast<const SortParams*>(environment->params);
  const auto* sizes = reinterpret_cast<const uint8_t*>(params + 1);
  if (*std::max_element(sizes, sizes + params->key_count) == 8) {
    Sorter<uint64_t>(buffers, *environment).Run(begin, end);
  } else {
    Sorter<uint32_t>(buffers, *environment).Run(begin, end);
  }
}

int64_t RadixSortWorkspaceBytes(int64_t length, int widest_key_bytes) {
  const size_t item_bytes =
      widest_key_bytes == 8 ? sizeof(Keyed<uint64_t>) : sizeof(Keyed<uint32_t>);
  return 2 * length * item_bytes;
}

}  // namespace hlojit
