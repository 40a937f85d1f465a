// Moves a group of lines between an array and the workspace, where each is in one lane. Compiled
// once for each vector unit; see vectors.h.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/fft/butterflies.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit::fft {
namespace {

using gemm::Load, gemm::Store, gemm::Shuffle, gemm::Min, gemm::Max;

template <int kFirst>
constexpr int EveryOtherLane(int lane) {
  return kFirst + 2 * lane;
}

template <int kLanes, int kFirst>
constexpr int AlternatingLane(int lane) {
  return kFirst + lane / 2 + lane % 2 * kLanes;
}

#ifdef __AVX512F__
// Bit i of a mask stands for lane i.
constexpr bool kHasMasks = true;
HLOJIT_INLINE __m512 LoadSome(__m512 others, const float* from, uint32_t mask) {
  return _mm512_mask_loadu_ps(others, mask, from);
}
HLOJIT_INLINE __m512d LoadSome(__m512d others, const double* from, uint32_t mask) {
  return _mm512_mask_loadu_pd(others, mask, from);
}
HLOJIT_INLINE void StoreSome(float* to, __m512 x, uint32_t mask) {
  _mm512_mask_storeu_ps(to, mask, x);
}
HLOJIT_INLINE void StoreSome(double* to, __m512d x, uint32_t mask) {
  _mm512_mask_storeu_pd(to, mask, x);
}
#else
// The mask is always full.
constexpr bool kHasMasks = false;
template <typename V>
HLOJIT_INLINE V LoadSome(V, const void* from, uint32_t) {
  return Load<V>(from);
}
HLOJIT_INLINE void StoreSome(void* to, auto x, uint32_t) { Store(to, x); }
#endif

// Which lines are in hand.
template <int kLanes>
struct Group {
  // Spare lanes repeat the last line.
  Group(const FftParams& params, int64_t first, int64_t end) : size(Min(kLanes, end - first)) {
    const int64_t inner = params.inner, parts = params.parts;
    const auto along = [&](int64_t* indices) {
      for (int lane = 0; lane < kLanes; ++lane) indices[lane] += Min(lane, size - 1);
    };
    int64_t next_outer = first / (inner * parts), next_part = first / inner % parts,
            next_column = first % inner;
    for (int lane = 0; lane < kLanes; ++lane) {
      outer[lane] = next_outer;
      part[lane] = next_part;
      column[lane] = next_column;
    }
    // Mostly, only one index differs between the lanes.
    if (inner == 1 && parts == 1) {
      along(outer);
    } else if (inner == 1 && next_part + size <= parts) {
      along(part);
    } else if (next_column + size <= inner) {
      along(column);
    } else {
      for (int lane = 1; lane < kLanes; ++lane) {
        if (lane < size && ++next_column == inner) {
          next_column = 0;
          if (++next_part == parts) next_part = 0;
          next_outer += next_part == 0;
        }
        outer[lane] = next_outer;
        part[lane] = next_part;
        column[lane] = next_column;
      }
    }
  }

  int64_t outer[kLanes], part[kLanes], column[kLanes];
  int64_t size;
};

// Lines that lie side by side move as whole vectors, and dense ones by transposing squares. Any
// other, and whatever those two leave over, moves a float at a time.
template <typename T, typename V>
class Lines {
  static constexpr int kLanes = sizeof(V) / sizeof(T);
  static constexpr int kMaxRuns = kHasMasks ? kLanes / 2 : 1;
  using Element = Complex<V>;

 public:
  // The first `count` elements of each line. Without `inner`, all signals are one and the same.
  Lines(const Group<kLanes>& group, const FftLayout& layout, int64_t count, int64_t inner = 0)
      : size_(group.size),
        floats_(layout.floats),
        stride_(layout.step * Max(inner, 1) * floats_),
        count_(count),
        common_count_(count) {
    const int64_t per_signal = layout.length * inner, per_part = layout.part_step * Max(inner, 1);
    int64_t last_part = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      starts_[lane] = floats_ * (group.outer[lane] * per_signal + group.part[lane] * per_part +
                                 (inner > 0 ? group.column[lane] : 0));
      counts_[lane] = count;
      last_part = Max(last_part, group.part[lane]);
    }
    const bool all_fit = last_part * layout.part_step + (count - 1) * layout.step < layout.length;
    for (int lane = 0; !all_fit && lane < kLanes; ++lane) {
      const int64_t left = layout.length - group.part[lane] * layout.part_step;
      counts_[lane] = Min(count, Max(gemm::CeilDiv(left, layout.step), 0));
      common_count_ = Min(common_count_, counts_[lane]);
    }
    if (!HasSquares()) FindRuns();
  }

  // Multiplies the imaginary parts by `sign`.
  void Read(const T* array, T sign, Element* x) const {
    int64_t done = common_count_;
    if (run_count_ > 0) {
      floats_ == 1 ? ReadRuns<1>(array, sign, x) : ReadRuns<2>(array, sign, x);
    } else if (HasSquares()) {
      floats_ == 1 ? ReadSquares<1>(array, sign, x) : ReadSquares<2>(array, sign, x);
    } else {
      done = 0;
    }
    for (int64_t i = done; i < count_; ++i) x[i] = Element{};
    ForEachFloatFrom(done, [=](int64_t in_array, int64_t in_workspace, int part) {
      reinterpret_cast<T*>(x)[in_workspace] = part == 0 ? array[in_array] : array[in_array] * sign;
    });
  }

  // Multiplies each part by its own factor.
  void Write(const Element* x, Scalar<T> factors, T* array) const {
    int64_t done = common_count_;
    if (run_count_ > 0) {
      floats_ == 1 ? WriteRuns<1>(x, factors, array) : WriteRuns<2>(x, factors, array);
    } else if (HasSquares()) {
      floats_ == 1 ? WriteSquares<1>(x, factors, array) : WriteSquares<2>(x, factors, array);
    } else {
      done = 0;
    }
    ForEachFloatFrom(done, [=](int64_t in_array, int64_t in_workspace, int part) {
      array[in_array] =
          reinterpret_cast<const T*>(x)[in_workspace] * (part == 0 ? factors.re : factors.im);
    });
  }

 private:
  // Some lanes whose lines lie side by side.
  struct Run {
    int64_t start;  // Where lane 0 would be, if it were one of them.
    uint32_t mask;  // Of their floats.
  };

  // Finds none, unless a few make up the group.
  void FindRuns() {
    if (!kHasMasks && size_ < kLanes) return;
    int count = 0;
    for (int lane = 0; lane < size_; ++lane) {
      const int64_t start = starts_[lane] - lane * floats_;
      if (count == 0 || start != runs_[count - 1].start) {
        if (count == kMaxRuns) return;
        runs_[count++] = {start, 0};
      }
      runs_[count - 1].mask |= static_cast<uint32_t>(2 * floats_ - 1) << (lane * floats_);
    }
    run_count_ = count;
  }

  template <int kFloats>
  void ReadRuns(const T* array, T sign, Element* x) const {
    for (int64_t i = 0, count = common_count_; i < count; ++i, array += stride_) {
      V low = {}, high = {};
      for (int r = 0; r < run_count_; ++r) {
        low = LoadSome(low, array + runs_[r].start, runs_[r].mask);
        if (kFloats == 2)
          high = LoadSome(high, array + runs_[r].start + kLanes, runs_[r].mask >> kLanes);
      }
      x[i] = kFloats == 1 ? Element{low, high}
                          : Element{Shuffle<kLanes, EveryOtherLane<0>>(low, high),
                                    Shuffle<kLanes, EveryOtherLane<1>>(low, high) * sign};
    }
  }

  template <int kFloats>
  void WriteRuns(const Element* x, Scalar<T> factors, T* array) const {
    for (int64_t i = 0, count = common_count_; i < count; ++i, array += stride_) {
      const V re = x[i].re * factors.re, im = x[i].im * factors.im;
      const V low = kFloats == 1 ? re : Shuffle<kLanes, AlternatingLane<kLanes, 0>>(re, im);
      const V high = Shuffle<kLanes, AlternatingLane<kLanes, kLanes / 2>>(re, im);
      for (int r = 0; r < run_count_; ++r) {
        StoreSome(array + runs_[r].start, low, runs_[r].mask);
        if (kFloats == 2) StoreSome(array + runs_[r].start + kLanes, high, runs_[r].mask >> kLanes);
      }
    }
  }

  HLOJIT_INLINE void ForEachFloatFrom(int64_t first, auto move) const {
    const auto move_element = [&](int64_t i, int lane, int64_t floats) {
      move(starts_[lane] + i * stride_, 2 * kLanes * i + lane, 0);
      if (floats == 2) move(starts_[lane] + i * stride_ + 1, (2 * i + 1) * kLanes + lane, 1);
    };
    for (int64_t i = first; i < common_count_; ++i) {
      if (floats_ == 1) {
        for (int lane = 0; lane < size_; ++lane) move_element(i, lane, 1);
      } else {
        for (int lane = 0; lane < size_; ++lane) move_element(i, lane, 2);
      }
    }
    for (int lane = 0; common_count_ < count_ && lane < size_; ++lane) {
      for (int64_t i = common_count_; i < counts_[lane]; ++i) move_element(i, lane, floats_);
    }
  }

  bool HasSquares() const { return stride_ == floats_ && common_count_ * floats_ >= kLanes; }

  // The last square moves back until it ends with the lines.
  template <int kFloats>
  void ReadSquares(const T* array, T sign, Element* x) const {
    constexpr int kSide = kLanes / kFloats;
    for (int64_t next = 0; next < common_count_; next += kSide) {
      const int64_t first = Min(next, common_count_ - kSide);
      V square[kLanes];
      HLOJIT_UNROLL
      for (int r = 0; r < kLanes; ++r) square[r] = Load<V>(array + starts_[r] + first * kFloats);
      gemm::TransposeSquare(square);
      HLOJIT_UNROLL
      for (int i = 0; i < kSide; ++i) {
        x[first + i] = {square[kFloats * i],
                        kFloats == 1 ? V{} : square[kFloats * (i + 1) - 1] * sign};
      }
    }
  }

  template <int kFloats>
  void WriteSquares(const Element* x, Scalar<T> factors, T* array) const {
    constexpr int kSide = kLanes / kFloats;
    for (int64_t next = 0; next < common_count_; next += kSide) {
      const int64_t first = Min(next, common_count_ - kSide);
      V square[kLanes];
      HLOJIT_UNROLL
      for (int r = 0; r < kLanes; ++r) {
        const Element& element = x[first + r / kFloats];
        square[r] = r % kFloats == 0 ? element.re * factors.re : element.im * factors.im;
      }
      gemm::TransposeSquare(square);
      // Spare lanes go first, so that the line that they repeat has the last word.
      HLOJIT_UNROLL
      for (int r = kLanes - 1; r >= 0; --r) Store(array + starts_[r] + first * kFloats, square[r]);
    }
  }

  const int size_;
  const int64_t floats_;
  const int64_t stride_;  // This and `starts_` are in floats.
  const int64_t count_;
  int64_t common_count_;  // So many elements of every line are in the array.
  int64_t starts_[kLanes];
  int64_t counts_[kLanes];
  Run runs_[kMaxRuns];
  int run_count_ = 0;
};

}  // namespace
}  // namespace hlojit::fft
