// Moves a group of lines between an array and the workspace, where each is in one lane. Compiled
// once for each vector unit; see gemm/vectors.h.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/fft/butterflies.h"
#include "hlojit/runtime/routines/gemm/pack.h"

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
    for (int lane = 0; lane < kLanes; ++lane) gaps_ |= starts_[lane] - starts_[0] - lane * floats_;
    if (last_part * layout.part_step + (count - 1) * layout.step < layout.length) return;
    for (int lane = 0; lane < kLanes; ++lane) {
      const int64_t left = layout.length - group.part[lane] * layout.part_step;
      counts_[lane] = Min(count, Max(gemm::CeilDiv(left, layout.step), 0));
      common_count_ = Min(common_count_, counts_[lane]);
    }
  }

  // Multiplies the imaginary parts by `sign`.
  void Read(const T* array, T sign, Element* x) const {
    int64_t done = common_count_;
    if (gaps_ == 0) {
      const T* from = array + starts_[0];
      for (int64_t i = 0; i < done; ++i, from += stride_) {
        const V low = Load<V>(from);
        if (floats_ == 1) {
          x[i] = {low, V{}};
        } else {
          const V high = Load<V>(from + kLanes);
          x[i] = {Shuffle<kLanes, EveryOtherLane<0>>(low, high),
                  Shuffle<kLanes, EveryOtherLane<1>>(low, high) * sign};
        }
      }
    } else if (HasSquares()) {
      floats_ == 1 ? ReadSquares<1>(array, sign, x) : ReadSquares<2>(array, sign, x);
    } else {
      done = 0;
    }
    for (int64_t i = done; i < count_; ++i) x[i] = {};
    ForEachFloatFrom(done, [=](int64_t in_array, int64_t in_workspace, int part) {
      reinterpret_cast<T*>(x)[in_workspace] = part == 0 ? array[in_array] : array[in_array] * sign;
    });
  }

  // Multiplies each part by its own factor.
  void Write(const Element* x, Scalar<T> factors, T* array) const {
    int64_t done = common_count_;
    if (gaps_ == 0) {
      T* to = array + starts_[0];
      for (int64_t i = 0; i < done; ++i, to += stride_) {
        const V re = x[i].re * factors.re, im = x[i].im * factors.im;
        if (floats_ == 1) {
          Store(to, re);
        } else {
          Store(to, Shuffle<kLanes, AlternatingLane<kLanes, 0>>(re, im));
          Store(to + kLanes, Shuffle<kLanes, AlternatingLane<kLanes, kLanes / 2>>(re, im));
        }
      }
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
  int64_t gaps_ = 0;  // Zero if the lines lie side by side.
};

}  // namespace
}  // namespace hlojit::fft
