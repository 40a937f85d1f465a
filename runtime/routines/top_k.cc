// One vectorized pass finds the least key of each small group of elements. The k-th least of any
// such minima is a bound on the k-th least key, so only about k groups need a second look.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "hlojit/runtime/routines/batch_sort.h"
#include "hlojit/runtime/routines/radix_sort.h"
#include "hlojit/runtime/routines/sort.h"

namespace hlojit {
namespace {

// A tile is `depth` runs of kLanes elements, and a group is one lane of a tile.
constexpr int64_t kLanes = 16;
constexpr int64_t kMaxDepth = 16;
// With this many minima for each key wanted, the bound lets through only a seventh too many.
constexpr int64_t kMinimaPerKey = 4;

template <typename Bits>
using Candidate = Keyed<std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>>;

template <typename Bits>
struct KeyFunction {
  explicit KeyFunction(const TopKParams& params)
      : sign_bit(params.sign_bit),
        mask_if_clear(params.mask_if_clear),
        mask_if_set(params.mask_if_set) {}

  Bits operator()(Bits x) const { return x ^ ((x & sign_bit) != 0 ? mask_if_set : mask_if_clear); }

  Bits sign_bit, mask_if_clear, mask_if_set;
};

template <typename Bits>
[[gnu::always_inline]] inline void FindMinima(const Bits* row, int64_t tiles, int64_t depth,
                                              KeyFunction<Bits> key, Bits* minima) {
  for (int64_t tile = 0; tile < tiles; ++tile) {
    Bits least[kLanes];
    std::fill_n(least, kLanes, std::numeric_limits<Bits>::max());
    for (int64_t run = 0; run < depth; ++run, row += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        least[lane] = std::min(least[lane], key(row[lane]));
      }
    }
    std::copy_n(least, kLanes, minima + tile * kLanes);
  }
}

template <typename Bits>
#ifdef __x86_64__
[[gnu::target("avx2")]]
#endif
void FindMinimaWithAvx2(const Bits* row, int64_t tiles, int64_t depth, KeyFunction<Bits> key,
                        Bits* minima) {
  FindMinima(row, tiles, depth, key, minima);
}

template <typename Bits>
class RowSelector {
 public:
  RowSelector(const TopKParams& params, void* workspace)
      : params_(params),
        key_(params),
        depth_(std::min(
            {params.length / (kMinimaPerKey * params.k), params.length / kLanes, kMaxDepth})),
        tiles_(depth_ > 1 ? params.length / (depth_ * kLanes) : 0),
        candidates_(static_cast<Candidate<Bits>*>(workspace)),
        spare_(candidates_ + params.length),
        minima_(reinterpret_cast<Bits*>(spare_ + params.length)) {}

  void Select(const Bits* row, Bits* values, int32_t* indices) {
    const Bits bound = tiles_ > 0 ? FindBound(row) : std::numeric_limits<Bits>::max();
    RadixSort(candidates_, spare_, Collect(row, bound));
    for (int64_t i = 0; i < params_.k; ++i) {
      indices[i] = candidates_[i].index;
      values[i] = row[candidates_[i].index];
    }
  }

 private:
  // Fills `minima_`, and returns a key that at least k elements do not exceed.
  Bits FindBound(const Bits* row) {
    const auto find_minima =
        params_.vector_bytes >= 32 ? FindMinimaWithAvx2<Bits> : FindMinima<Bits>;
    find_minima(row, tiles_, depth_, key_, minima_);
    // Selecting is slow, so the minima are first folded into as few as will do.
    const int64_t groups = tiles_ * kLanes;
    const int64_t count = std::min(groups, kMinimaPerKey * params_.k);
    Bits* folded = minima_ + groups;
    std::copy_n(minima_, count, folded);
    for (int64_t start = count; start + count <= groups; start += count) {
      for (int64_t i = 0; i < count; ++i) folded[i] = std::min(folded[i], minima_[start + i]);
    }
    std::nth_element(folded, folded + params_.k - 1, folded + count);
    return folded[params_.k - 1];
  }

  // Puts the elements that do not exceed `bound` into `candidates_`, in order, and counts them.
  int64_t Collect(const Bits* row, Bits bound) {
    int64_t count = 0;
    const auto offer = [&, key = key_](int64_t i) {
      candidates_[count] = {key(row[i]), static_cast<uint32_t>(i)};
      count += key(row[i]) <= bound;
    };
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      int64_t lanes[kLanes];
      int64_t lane_count = 0;
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        lanes[lane_count] = lane;
        lane_count += minima_[tile * kLanes + lane] <= bound;
      }
      if (lane_count == 0) continue;
      for (int64_t run = tile * depth_; run < (tile + 1) * depth_; ++run) {
        for (int64_t i = 0; i < lane_count; ++i) offer(run * kLanes + lanes[i]);
      }
    }
    for (int64_t i = tiles_ * depth_ * kLanes; i < params_.length; ++i) offer(i);
    return count;
  }

  const TopKParams params_;
  const KeyFunction<Bits> key_;
  const int64_t depth_;
  const int64_t tiles_;
  Candidate<Bits>* const candidates_;
  Candidate<Bits>* const spare_;
  Bits* const minima_;  // With room for a row: half for the groups, and half to fold them into.
};

template <typename Bits>
void SortBatches(void* const* buffers, int64_t begin, int64_t end, const TopKParams& params,
                 void* workspace) {
  const int64_t length = params.length, k = params.k;
  const Bits* elements = static_cast<const Bits*>(buffers[0]) + begin * length;
  Bits* values = static_cast<Bits*>(buffers[1]) + begin * k;
  int32_t* indices = static_cast<int32_t*>(buffers[2]) + begin * k;
  BatchSort batch(length, params.vector_bytes, workspace);
  for (int64_t first = begin; first < end; first += kSortColumns) {
    const int64_t rows = std::min(kSortColumns, end - first);
    batch.TakeRows(0, rows, /*inner=*/1);
    batch.Sort(elements, KeyFunction<Bits>(params));
    for (int64_t row = 0; row < rows; ++row, elements += length) {
      for (int64_t i = 0; i < k; ++i) *values++ = elements[*indices++ = batch.Index(i, row)];
    }
  }
}

template <typename Bits>
void SelectRows(void* const* buffers, int64_t begin, int64_t end, const TopKParams& params,
                void* workspace) {
  if (params.sorts_batches) return SortBatches<Bits>(buffers, begin, end, params, workspace);
  RowSelector<Bits> selector(params, workspace);
  for (int64_t row = begin; row < end; ++row) {
    selector.Select(static_cast<const Bits*>(buffers[0]) + row * params.length,
                    static_cast<Bits*>(buffers[1]) + row * params.k,
                    static_cast<int32_t*>(buffers[2]) + row * params.k);
  }
}

}  // namespace

void hlojit_top_k(void* const* buffers, int64_t begin, int64_t end,
                  const StageEnvironment* environment) {
  const auto& params = *static_cast<const TopKParams*>(environment->params);
  constexpr decltype(&SelectRows<uint8_t>) kByLog2Bytes[] = {
      SelectRows<uint8_t>, SelectRows<uint16_t>, SelectRows<uint32_t>, SelectRows<uint64_t>};
  const int log2_bytes = std::countr_zero(static_cast<uint32_t>(params.element_bytes));
  kByLog2Bytes[log2_bytes](buffers, begin, end, params, environment->workspace);
}

int64_t TopKWorkspaceBytes(const TopKParams& params) {
  if (params.sorts_batches) return BatchSort::WorkspaceBytes(params.length);
  return RadixSortWorkspaceBytes(params.length, params.element_bytes) +
         params.length * params.element_bytes;
}

}  // namespace hlojit
