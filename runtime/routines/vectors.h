// Vectors of any width, and the few operations that need an instruction by name.
//
// This header and those that build on it are compiled once for each vector unit. Nothing in them
// may have external linkage, nor use a function from elsewhere that has (std::min, say): the
// linker would keep one copy, perhaps one that this processor cannot run.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "hlojit/runtime/routines/gemm/gemm.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// No vector crosses between files, so it does not matter how one that is too wide is passed.
#pragma GCC diagnostic ignored "-Wpsabi"

#define HLOJIT_INLINE [[gnu::always_inline]] inline
// For loops over registers.
#define HLOJIT_UNROLL _Pragma("GCC unroll 16")

namespace hlojit::gemm {
namespace {

constexpr int64_t Min(int64_t x, int64_t y) { return x < y ? x : y; }
constexpr int64_t Max(int64_t x, int64_t y) { return x > y ? x : y; }
constexpr int64_t CeilDiv(int64_t x, int64_t y) { return (x + y - 1) / y; }
constexpr int64_t RoundUp(int64_t x, int64_t y) { return CeilDiv(x, y) * y; }

template <typename T, int kCount>
struct VectorOf {
  using Type [[gnu::vector_size(kCount * sizeof(T))]] = T;
};
template <typename T, int kCount>
using Vector = VectorOf<T, kCount>::Type;

template <typename V>
HLOJIT_INLINE V Load(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof(V));
  return value;
}

template <typename V>
HLOJIT_INLINE void Store(void* to, V value) {
  std::memcpy(to, &value, sizeof(V));
}

template <typename To, typename From>
HLOJIT_INLINE To BitCast(From value) {
  return __builtin_bit_cast(To, value);
}

// Subtracting +0 changes no value, not even -0, so it compiles to nothing.
template <typename V, typename T>
HLOJIT_INLINE V Splat(T value) {
  return value - V{};
}

// Integers are summed as unsigned, which wraps. A pair's halves are plain 16-bit words.
enum class Bf16 : uint16_t {};
enum class F16 : uint16_t {};

// Calls visit(typed data) for storage that widens to `To`.
template <typename To, typename Visitor>
HLOJIT_INLINE void WithStorage(Storage storage, const void* data, Visitor visit) {
  if constexpr (std::is_same_v<To, float>) {
    if (storage == Storage::kBf16) return visit(static_cast<const Bf16*>(data));
    if (storage == Storage::kF16) return visit(static_cast<const F16*>(data));
  } else if constexpr (std::is_same_v<To, double>) {
    if (storage == Storage::kF32) return visit(static_cast<const float*>(data));
  } else {
    if (storage == Storage::kS8) return visit(static_cast<const int8_t*>(data));
  }
  visit(static_cast<const To*>(data));
}

template <typename To>
HLOJIT_INLINE bool IsStoredAs(Storage storage) {
  bool same = false;
  WithStorage<To>(storage, nullptr,
                  [&]<typename From>(const From*) { same = std::is_same_v<From, To>; });
  return same;
}

template <typename To, int kCount, typename V>
HLOJIT_INLINE Vector<To, kCount> Convert(V x) {
#ifdef __clang__
  return __builtin_convertvector(x, Vector<To, kCount>);
#else  // GCC 12 widens by halves for the built-in, but makes one instruction of this.
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Vector<To, kCount>{static_cast<To>(x[kLane])...};
  }(std::make_integer_sequence<int, kCount>());
#endif
}

template <int kCount>
HLOJIT_INLINE Vector<float, kCount> WidenF16(Vector<uint16_t, kCount> halves) {
  using Words = Vector<uint32_t, kCount>;
  using Floats = Vector<float, kCount>;
#ifdef __AVX512F__
  if constexpr (kCount == 16) return _mm512_maskz_cvtph_ps(0xFFFF, BitCast<__m256i>(halves));
#endif
#ifdef __AVX2__
  if constexpr (kCount == 8) return _mm256_cvtph_ps(BitCast<__m128i>(halves));
#endif
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const Words bits = Convert<uint32_t, kCount>(halves);
  const Words exponent = bits & 0x7C00;
  Words wide = ((bits & 0x7FFF) << 13) + kRebias;
  wide = exponent == 0x7C00 ? wide + kRebias : wide;
  // A subnormal is read with the smallest normal's leading one, which is then taken off.
  wide = exponent == 0 ? BitCast<Words>(BitCast<Floats>(wide + (1 << 23)) - 0x1p-14F) : wide;
  return BitCast<Floats>(wide | (bits & 0x8000) << 16);
}

template <typename To, int kCount, typename From>
HLOJIT_INLINE Vector<To, kCount> LoadWidened(const From* from) {
  if constexpr (std::is_same_v<From, F16>) {
    return WidenF16<kCount>(Load<Vector<uint16_t, kCount>>(from));
  } else if constexpr (std::is_same_v<From, Bf16>) {
    const auto* halves = reinterpret_cast<const uint16_t*>(from);
    return BitCast<Vector<float, kCount>>(LoadWidened<uint32_t, kCount>(halves) << 16);
  } else if constexpr (std::is_same_v<From, To>) {
    return Load<Vector<To, kCount>>(from);
  } else {
    return Convert<To, kCount>(Load<Vector<From, kCount>>(from));
  }
}

// Whether there are LoadFirst and StoreFirst, which touch only so many bytes of a register.
#ifdef __AVX512F__
inline constexpr bool kHasMaskedMoves = true;

HLOJIT_INLINE __mmask16 FirstWords(int64_t bytes) { return (1U << bytes / sizeof(uint32_t)) - 1; }

template <typename V>
HLOJIT_INLINE V LoadFirst(const void* from, int64_t bytes) {
  return BitCast<V>(_mm512_maskz_loadu_epi32(FirstWords(bytes), from));
}

template <typename V>
HLOJIT_INLINE void StoreFirst(void* to, int64_t bytes, V value) {
  _mm512_mask_storeu_epi32(to, FirstWords(bytes), BitCast<__m512i>(value));
}
#else
inline constexpr bool kHasMaskedMoves = false;

template <typename V>
V LoadFirst(const void* from, int64_t bytes) = delete;
template <typename V>
void StoreFirst(void* to, int64_t bytes, V value) = delete;
#endif

// Fusing is spelt out: left to the compiler, it could differ between two shapes of tile.
template <typename V>
HLOJIT_INLINE V MultiplyAdd(V sum, V x, V y) {
#ifdef __AVX512F__
  if constexpr (std::is_same_v<V, Vector<float, 16>>) return _mm512_fmadd_ps(x, y, sum);
  if constexpr (std::is_same_v<V, Vector<double, 8>>) return _mm512_fmadd_pd(x, y, sum);
#elif defined(__AVX2__)
  if constexpr (std::is_same_v<V, Vector<float, 8>>) return _mm256_fmadd_ps(x, y, sum);
  if constexpr (std::is_same_v<V, Vector<double, 4>>) return _mm256_fmadd_pd(x, y, sum);
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<V, Vector<float, 4>>) return vfmaq_f32(sum, x, y);
  if constexpr (std::is_same_v<V, Vector<double, 2>>) return vfmaq_f64(sum, x, y);
#endif
  return sum + x * y;
}

// In each lane, the sum of the products of the signed halves of two words.
template <int kCount>
HLOJIT_INLINE Vector<uint32_t, kCount> DotS16Pairs(Vector<uint32_t, kCount> x,
                                                   Vector<uint32_t, kCount> y) {
  using Words = Vector<uint32_t, kCount>;
#ifdef __AVX512F__
  if constexpr (kCount == 16) {
    return BitCast<Words>(_mm512_madd_epi16(BitCast<__m512i>(x), BitCast<__m512i>(y)));
  }
#elif defined(__AVX2__)
  if constexpr (kCount == 8) {
    return BitCast<Words>(_mm256_madd_epi16(BitCast<__m256i>(x), BitCast<__m256i>(y)));
  }
#elif defined(__SSE2__)
  if constexpr (kCount == 4) {
    return BitCast<Words>(_mm_madd_epi16(BitCast<__m128i>(x), BitCast<__m128i>(y)));
  }
#endif
  const auto high = [](Words words) { return BitCast<Vector<int32_t, kCount>>(words) >> 16; };
  return BitCast<Words>(high(x) * high(y) + high(x << 16) * high(y << 16));
}

// The lanes of x and y, picked by a function from the result's lane to one of theirs.
template <int kCount, auto kPick, typename V>
HLOJIT_INLINE auto Shuffle(V x, V y) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(x, y, kPick(kLane)...);
  }(std::make_integer_sequence<int, kCount>());
}

template <typename T, int kCount>
HLOJIT_INLINE Vector<T, kCount> LaneNumbers() {
  return []<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Vector<T, kCount>{kLane...};
  }(std::make_integer_sequence<int, kCount>());
}

template <int kFirst>
constexpr int LanesFrom(int lane) {
  return kFirst + lane;
}

template <typename T, int kCount>
HLOJIT_INLINE T SumLanes(Vector<T, kCount> x) {
  constexpr int kHalf = kCount / 2;
  if constexpr (kHalf == 1) {
    return x[0] + x[1];
  } else {
    return SumLanes<T, kHalf>(Shuffle<kHalf, LanesFrom<0>>(x, x) +
                              Shuffle<kHalf, LanesFrom<kHalf>>(x, x));
  }
}

// Of two rows `kSpan` apart, the first takes the even groups of `kSpan` lanes from both, and the
// second the odd ones.
template <int kSide, int kSpan, int kRow>
constexpr int ExchangedLane(int lane) {
  return (lane & kSpan) == 0 ? lane + kRow * kSpan : kSide + lane - (1 - kRow) * kSpan;
}

template <int kSide, int kSpan = kSide / 2, typename V>
HLOJIT_INLINE void TransposeSquare(V (&rows)[kSide]) {
  HLOJIT_UNROLL
  for (int i = 0; i < kSide; ++i) {
    if ((i & kSpan) != 0) continue;
    const V x = rows[i];
    const V y = rows[i | kSpan];
    rows[i] = Shuffle<kSide, ExchangedLane<kSide, kSpan, 0>>(x, y);
    rows[i | kSpan] = Shuffle<kSide, ExchangedLane<kSide, kSpan, 1>>(x, y);
  }
  if constexpr (kSpan > 1) TransposeSquare<kSide, kSpan / 2>(rows);
}

}  // namespace
}  // namespace hlojit::gemm
