// A stable sort in linear time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

namespace hlojit {

template <typename Key>
struct Keyed {
  Key key;
  uint32_t index;
};

namespace internal {

constexpr int kDigitBits = 8;
constexpr int kDigitValues = 1 << kDigitBits;
// Up to here, comparing every pair is quicker than clearing and summing a digit's counters.
constexpr int64_t kMaxPairwiseCount = 40;
// Key bits to sort by, beyond those that would tell evenly spread keys apart. A float spends about
// so many on its sign and exponent.
constexpr int kSurplusBits = 9;

// Each item's place is the number of items that go before it, which takes no branches to count.
template <typename Key>
void SortPairwise(Keyed<Key>* items, Keyed<Key>* spare, int64_t count) {
  Key keys[kMaxPairwiseCount];
  for (int64_t i = 0; i < count; ++i) keys[i] = items[i].key;
  for (int64_t i = 0; i < count; ++i) {
    uint32_t place = 0;
    for (int64_t j = 0; j < i; ++j) place += keys[j] <= keys[i];
    for (int64_t j = i + 1; j < count; ++j) place += keys[j] < keys[i];
    spare[place] = items[i];
  }
  std::copy_n(spare, count, items);
}

template <typename Key>
void DistributeByDigit(const Keyed<Key>* from, Keyed<Key>* to, int64_t count, int shift) {
  uint32_t places[kDigitValues] = {};
  for (int64_t i = 0; i < count; ++i) ++places[(from[i].key >> shift) % kDigitValues];
  std::exclusive_scan(places, places + kDigitValues, places, uint32_t{0});
  for (int64_t i = 0; i < count; ++i) {
    const Keyed<Key> item = from[i];
    to[places[(item.key >> shift) % kDigitValues]++] = item;
  }
}

}  // namespace internal

// Sorts by the few leading digits in which the keys differ, and then each run that those leave
// tied, so that long keys cost little more than short ones. `spare` has room for `count` items.
template <typename Key>
void RadixSort(Keyed<Key>* items, Keyed<Key>* spare, int64_t count) {
  using internal::kDigitBits;
  if (count <= internal::kMaxPairwiseCount) return internal::SortPairwise(items, spare, count);
  Key varying = 0;
  for (int64_t i = 0; i < count; ++i) varying |= items[i].key ^ items[0].key;
  if (varying == 0) return;

  const int top = std::bit_width(varying);
  const int bottom = std::countr_zero(varying);
  const int wanted_bits = std::bit_width(static_cast<uint64_t>(count)) + internal::kSurplusBits;
  const int digits = (wanted_bits + kDigitBits - 1) / kDigitBits;
  const int lowest = std::max(top - digits * kDigitBits, bottom);
  Keyed<Key>* from = items;
  Keyed<Key>* to = spare;
  for (int shift = lowest; shift < top; shift += kDigitBits) {
    internal::DistributeByDigit(from, to, count, shift);
    std::swap(from, to);
  }
  if (from != items) std::copy_n(from, count, items);
  if (lowest == bottom) return;

  for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count && (items[end].key ^ items[begin].key) >> lowest == 0) ++end;
    if (end - begin > 1) RadixSort(items + begin, spare, end - begin);
  }
}

}  // namespace hlojit
