// The control bits of a thread's floating-point unit: rounding, traps and flushing.
#pragma once

#include <cstdint>

namespace hlojit {

using FloatMode = uint32_t;

// The memory clobbers keep calls, and so the arithmetic in them, on their side of a change.
#if defined(__x86_64__)

inline constexpr FloatMode kExactFloatMode = 0x1F80;  // MXCSR: to nearest, every trap masked.
inline constexpr FloatMode kFlushingFloatMode = kExactFloatMode | 0x8040;  // FTZ and DAZ.

inline FloatMode GetFloatMode() {
  constexpr uint32_t kStatusFlags = 0x3F;
  uint32_t mxcsr;
  asm volatile("stmxcsr %0" : "=m"(mxcsr));
  return mxcsr & ~kStatusFlags;
}
inline void SetFloatMode(FloatMode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }

#elif defined(__aarch64__)

inline constexpr FloatMode kExactFloatMode = 0;           // FPCR: to nearest, no traps.
inline constexpr FloatMode kFlushingFloatMode = 1 << 24;  // FZ.

inline FloatMode GetFloatMode() {
  uint64_t fpcr;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return static_cast<FloatMode>(fpcr);
}
inline void SetFloatMode(FloatMode mode) {
  asm volatile("msr fpcr, %0" : : "r"(uint64_t{mode}) : "memory");
}

#else
#error "hlojit runs on x86-64 and AArch64"
#endif

// Holds the thread in `mode`. Setting the mode stalls the pipeline, so it is set only if need be.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode mode) : saved_(GetFloatMode()), changed_(mode != saved_) {
    if (changed_) SetFloatMode(mode);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (changed_) SetFloatMode(saved_);
  }

 private:
  FloatMode saved_;
  bool changed_;
};

}  // namespace hlojit
