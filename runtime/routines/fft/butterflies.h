// A mixed-radix FFT by decimation in time. It goes depth first, so that all but its last rounds run
// in the cache. Compiled once for each vector unit; see vectors.h.
#pragma once

#include <cstdint>
#include <numbers>

#include "hlojit/runtime/routines/fft.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit::fft {
namespace {

using gemm::MultiplyAdd, gemm::Splat;

// An entry of a table.
template <typename T>
struct Scalar {
  T re, im;
};

// One element of each of the lines in hand.
template <typename V>
struct Complex {
  V re, im;

  template <typename T>
  HLOJIT_INLINE static Complex Of(Scalar<T> x) {
    return {Splat<V>(x.re), Splat<V>(x.im)};
  }
  HLOJIT_INLINE Complex operator+(const Complex& y) const { return {re + y.re, im + y.im}; }
  HLOJIT_INLINE Complex operator-(const Complex& y) const { return {re - y.re, im - y.im}; }
  HLOJIT_INLINE Complex operator*(const Complex& y) const {
    return {MultiplyAdd(re * y.re, -im, y.im), MultiplyAdd(re * y.im, im, y.re)};
  }
  HLOJIT_INLINE Complex Conjugate() const { return {re, -im}; }
  HLOJIT_INLINE Complex TimesI() const { return {-im, re}; }
  template <typename T>
  HLOJIT_INLINE Complex PlusMultiple(const Complex& y, T factor) const {
    return {MultiplyAdd(re, y.re, Splat<V>(factor)), MultiplyAdd(im, y.im, Splat<V>(factor))};
  }
};

template <typename T, typename V>
class Transform {
  using Element = Complex<V>;

 public:
  // roots[k] is exp(-2 pi i k / size). Real input gets only its first size / 2 + 1 results.
  Transform(int64_t size, const Scalar<T>* roots, bool is_real)
      : size_(size), roots_(roots), is_real_(is_real) {
    // The large factors go last, where the butterflies need no twiddle factors.
    int* radix = radices_;
    for (int64_t left = size; left > 1; left /= *radix++) {
      *radix = left % 8 == 0 && left % 32 != 16 ? 8 : left % 4 == 0 ? 4 : 2;
      while (left % *radix != 0) ++*radix;
    }
  }

  void Run(const Element* from, Element* to) const {
    if (size_ == 1) {
      *to = *from;
    } else if (size_ == radices_[0]) {
      Butterflies<false>(radices_[0], {from, 1, to, 1, 0, 1, 0});
    } else {
      Recurse(radices_, from, 1, to, size_);
    }
  }

 private:
  // Butterfly k reads from[k * from_next + j * from_step] and writes to[k * to_next + j * to_step].
  struct Round {
    const Element* from;
    int64_t from_step;
    Element* to;
    int64_t to_step;
    int64_t to_next;
    int64_t count;
    int64_t from_next;
  };

  // Transforms `count` elements that lie `stride` apart, by the radices from `*radix` on.
  void Recurse(const int* radix, const Element* from, int64_t stride, Element* to,
               int64_t count) const {
    const int64_t part = count / *radix;
    if (part == radix[1]) {
      Butterflies<false>(radix[1], {from, stride * *radix, to, 1, part, *radix, stride});
    } else {
      for (int j = 0; j < *radix; ++j) {
        Recurse(radix + 1, from + j * stride, stride * *radix, to + j * part, part);
      }
    }
    Butterflies<true>(*radix, {to, part, to, part, 1, is_real_ ? part / 2 + 1 : part, 1}, stride);
    if (!is_real_) return;
    // The butterflies that were left out would give the conjugates of their mirror images.
    for (int64_t first = 0; 2 * first < count; first += part) {
      for (int64_t i = first + part / 2 + 1; i < first + part && 2 * i <= count; ++i) {
        to[i] = to[count - i].Conjugate();
      }
    }
  }

  // With twiddle factors, input j of butterfly k is first multiplied by root j * k * root_step.
  template <bool kTwiddles>
  void Butterflies(int radix, Round round, int64_t root_step = 0) const {
    // clang-format off
    switch (radix) {
      case 2:  return SmallButterflies<2, kTwiddles>(round, root_step);
      case 3:  return SmallButterflies<3, kTwiddles>(round, root_step);
      case 4:  return SmallButterflies<4, kTwiddles>(round, root_step);
      case 5:  return SmallButterflies<5, kTwiddles>(round, root_step);
      case 7:  return SmallButterflies<7, kTwiddles>(round, root_step);
      case 8:  return SmallButterflies<8, kTwiddles>(round, root_step);
      default: break;
    }
    // clang-format on
    if (is_real_ && !kTwiddles) return LargeButterflies<true>(radix, round, 0);
    LargeButterflies<false>(radix, round, root_step);
  }

  template <int kRadix, bool kTwiddles>
  [[gnu::noinline]] void SmallButterflies(Round round, int64_t root_step) const {
    const Scalar<T>* const roots = roots_;
    Scalar<T> own_roots[kRadix];
    for (int j = 0; j < kRadix; ++j) own_roots[j] = roots[size_ / kRadix * j];
    for (int64_t k = 0; k < round.count; ++k) {
      Element x[kRadix];
      HLOJIT_UNROLL
      for (int j = 0; j < kRadix; ++j) {
        x[j] = round.from[k * round.from_next + j * round.from_step];
      }
      if (kTwiddles && k > 0) {
        HLOJIT_UNROLL
        for (int j = 1; j < kRadix; ++j) x[j] = x[j] * Element::Of(roots[j * k * root_step]);
      }
      if constexpr (kRadix % 2 == 0) {
        EvenButterfly(x);
      } else {
        OddButterfly(x, own_roots);
      }
      HLOJIT_UNROLL
      for (int j = 0; j < kRadix; ++j) round.to[k * round.to_next + j * round.to_step] = x[j];
    }
  }

  // For 2, 4 and 8, whose roots are multiples of an eighth of a turn.
  template <int kRadix>
  HLOJIT_INLINE static void EvenButterfly(Element (&x)[kRadix]) {
    constexpr int kHalf = kRadix / 2;
    Element even[kHalf], odd[kHalf];
    HLOJIT_UNROLL
    for (int j = 0; j < kHalf; ++j) {
      even[j] = x[2 * j];
      odd[j] = x[2 * j + 1];
    }
    if constexpr (kHalf > 1) {
      EvenButterfly(even);
      EvenButterfly(odd);
    }
    constexpr T kRootHalf = std::numbers::sqrt2_v<T> / 2;
    HLOJIT_UNROLL
    for (int j = 0; j < kHalf; ++j) {
      const int eighths = 8 * j / kRadix;
      const Element y = eighths >= 2 ? Element{odd[j].im, -odd[j].re} : odd[j];
      const Element turned = y - y.TimesI();
      x[j] = eighths % 2 == 0 ? even[j] + y : even[j].PlusMultiple(turned, kRootHalf);
      x[j + kHalf] = eighths % 2 == 0 ? even[j] - y : even[j].PlusMultiple(turned, -kRootHalf);
    }
  }

  // Inputs k and radix - k meet conjugate roots, so their sum needs only the cosines and their gap
  // only the sines. Results j and radix - j share those products.
  template <int kRadix>
  HLOJIT_INLINE static void OddButterfly(Element (&x)[kRadix], const Scalar<T> (&roots)[kRadix]) {
    constexpr int kHalf = kRadix / 2;
    const Element first = x[0];
    Element sums[kHalf + 1], gaps[kHalf + 1];
    HLOJIT_UNROLL
    for (int k = 1; k <= kHalf; ++k) {
      sums[k] = x[k] + x[kRadix - k];
      gaps[k] = x[k] - x[kRadix - k];
      x[0] = x[0] + sums[k];
    }
    HLOJIT_UNROLL
    for (int j = 1; j <= kHalf; ++j) {
      Element cosines = first, sines{};
      HLOJIT_UNROLL
      for (int k = 1; k <= kHalf; ++k) {
        cosines = cosines.PlusMultiple(sums[k], roots[j * k % kRadix].re);
        sines = sines.PlusMultiple(gaps[k], roots[j * k % kRadix].im);
      }
      x[j] = cosines + sines.TimesI();
      x[kRadix - j] = cosines - sines.TimesI();
    }
  }

  // OddButterfly, for a prime whose inputs do not fit in registers.
  template <bool kIsReal>
  [[gnu::noinline]] void LargeButterflies(int radix, Round round, int64_t root_step) const {
    const int half = radix / 2;
    Scalar<T> own_roots[3 * kMaxFftRadix];  // Three times round.
    for (int64_t j = 0, step = size_ / radix; j < radix; ++j) {
      own_roots[j] = own_roots[j + radix] = own_roots[j + 2 * radix] = roots_[j * step];
    }
    for (int64_t k = 0; k < round.count; ++k) {
      const auto input = [&](int j) {
        const Element& x = round.from[k * round.from_next + j * round.from_step];
        return k * root_step == 0 ? x : x * Element::Of(roots_[j * k * root_step]);
      };
      const Element first = round.from[k * round.from_next];
      Element total = first;
      Element sums[kMaxFftRadix / 2 + 1], gaps[kMaxFftRadix / 2 + 1];
      for (int j = 1; j <= half; ++j) {
        const Element x = input(j), y = input(radix - j);
        sums[j] = x + y;
        gaps[j] = x - y;
        total = total + sums[j];
      }
      Element* to = round.to + k * round.to_next;
      to[0] = total;
      // Each result takes four registers, or two, and together they hide the latency of a
      // multiply-add.
      constexpr int kAtOnce = sizeof(V) == 64 || kIsReal ? 4 : 2;
      for (int j = 1; j <= half; j += kAtOnce) {
        Element cosines[kAtOnce], sines[kAtOnce] = {};
        HLOJIT_UNROLL
        for (Element& cosine : cosines) cosine = first;
        // Result j + r takes root (j + r) * i, which is r * i past that of result j.
        int turn = 0;
        for (int i = 1; i <= half; ++i) {
          turn += turn + j < radix ? j : j - radix;
          HLOJIT_UNROLL
          for (int r = 0; r < kAtOnce; ++r) {
            const Scalar<T> root = own_roots[turn + r * i];
            cosines[r] = cosines[r].PlusMultiple(sums[i], root.re);
            sines[r] = sines[r].PlusMultiple(gaps[i], root.im);
          }
        }
        HLOJIT_UNROLL
        for (int r = 0; r < kAtOnce; ++r) {
          if (j + r > half) break;
          if constexpr (kIsReal) {
            to[(j + r) * round.to_step] = {cosines[r].re, sines[r].re};
          } else {
            to[(j + r) * round.to_step] = cosines[r] + sines[r].TimesI();
            to[(radix - j - r) * round.to_step] = cosines[r] - sines[r].TimesI();
          }
        }
      }
    }
  }

  const int64_t size_;
  const Scalar<T>* const roots_;
  const bool is_real_;
  int radices_[32] = {};
};

}  // namespace
}  // namespace hlojit::fft
