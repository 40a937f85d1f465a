#include "hlojit/tools/pjrt/strided_copy.h"

#include <algorithm>
#include <cstring>

namespace hlojit::pjrt {
namespace {

struct Loop {
  int64_t count;
  int64_t from_stride;
  int64_t to_stride;
};
using Loops = absl::InlinedVector<Loop, 4>;

// A run is as many bytes as lie in a row on both sides. With `fixed_run` known, it is one move.
template <int64_t fixed_run>
void CopyRuns(absl::Span<const Loop> loops, int64_t run, const std::byte* from, std::byte* to) {
  const auto [count, from_stride, to_stride] = loops.front();
  for (int64_t i = 0; i < count; ++i, from += from_stride, to += to_stride) {
    if (loops.size() > 1) {
      CopyRuns<fixed_run>(loops.subspan(1), run, from, to);
    } else {
      std::memcpy(to, from, fixed_run > 0 ? fixed_run : run);
    }
  }
}

// Halves the longest loop until a block's cache lines fit in the cache, however both sides lie.
void CopyInBlocks(Loops loops, int64_t run, const std::byte* from, std::byte* to) {
  constexpr int64_t kRunsPerBlock = 1024;
  int64_t runs = 1;
  for (const Loop& loop : loops) runs *= loop.count;
  if (runs <= kRunsPerBlock || loops.size() == 1) {
    const auto copy = run == 1   ? CopyRuns<1>
                      : run == 2 ? CopyRuns<2>
                      : run == 4 ? CopyRuns<4>
                      : run == 8 ? CopyRuns<8>
                                 : CopyRuns<0>;
    return copy(loops, run, from, to);
  }
  Loop& longest = *std::ranges::max_element(loops, {}, &Loop::count);
  const int64_t count = longest.count;
  const int64_t half = longest.count = count / 2;
  CopyInBlocks(loops, run, from, to);
  longest.count = count - half;
  CopyInBlocks(loops, run, from + half * longest.from_stride, to + half * longest.to_stride);
}

}  // namespace

DimVector DenseStrides(const Shape& shape, DimSpan minor_to_major) {
  DimVector strides(shape.rank());
  int64_t stride = ByteWidth(shape.type());
  for (int64_t i = 0; i < shape.rank(); ++i) {
    const int64_t d = minor_to_major.empty() ? shape.rank() - 1 - i : minor_to_major[i];
    strides[d] = stride;
    stride *= shape.dim(d);
  }
  return strides;
}

void StridedCopy(const Shape& shape, const std::byte* from, DimSpan from_strides, std::byte* to,
                 DimSpan to_strides) {
  if (shape.byte_size() == 0) return;
  Loops loops;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (shape.dim(d) > 1) loops.push_back({shape.dim(d), from_strides[d], to_strides[d]});
  }
  int64_t run = ByteWidth(shape.type());
  while (!loops.empty() && loops.back().from_stride == run && loops.back().to_stride == run) {
    run *= loops.back().count;
    loops.pop_back();
  }
  if (loops.empty()) loops.push_back({1, 0, 0});
  CopyInBlocks(loops, run, from, to);
}

}  // namespace hlojit::pjrt
