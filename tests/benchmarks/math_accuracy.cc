// Measures the largest error and the speed of compiled transcendentals.
//
//   math_accuracy f32|f64 STRIDE CPU OP...      math_accuracy f32 1 '' exponential tanh
//
// It tries every STRIDE-th of 2^32 inputs: every f32, or an f64 for each value of the top 32 bits.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/strings/numbers.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tests/codegen/element_loop.h"

namespace hlojit {
namespace {

constexpr int64_t kBlock = 2048;

// The C library's function in the next wider type.
template <typename Wide>
Wide Reference(Opcode opcode, Wide x) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
    case kAcos:     return std::acos(x);
    case kAcosh:    return std::acosh(x);
    case kAsin:     return std::asin(x);
    case kAsinh:    return std::asinh(x);
    case kAtan:     return std::atan(x);
    case kAtanh:    return std::atanh(x);
    case kCbrt:     return std::cbrt(x);
    case kCos:      return std::cos(x);
    case kCosh:     return std::cosh(x);
    case kErf:      return std::erf(x);
    case kExp:      return std::exp(x);
    case kExpm1:    return std::expm1(x);
    case kLog:      return std::log(x);
    case kLog1p:    return std::log1p(x);
    case kLogistic: return 1 / (1 + std::exp(-x));
    case kRsqrt:    return 1 / std::sqrt(x);
    case kSin:      return std::sin(x);
    case kSinh:     return std::sinh(x);
    case kTan:      return std::tan(x);
    case kTanh:     return std::tanh(x);
    default:        HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

// In units of the last place of the exact result. A wrong sign, infinity or NaN is infinitely far.
template <typename T, typename Wide>
double Error(T actual, Wide exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(actual)) {
    return std::isnan(exact) && std::isnan(actual) ? 0 : HUGE_VAL;
  }
  if (std::signbit(actual) != std::signbit(exact)) return HUGE_VAL;
  if (std::isinf(static_cast<T>(exact))) return std::isinf(actual) ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::scalbn(std::fabs(actual - exact), Limits::digits - 1 - exponent);
}

template <typename T>
double NanosecondsPerElement(const ElementLoop& loop) {
  std::vector<T> x(kBlock), y(kBlock);
  for (int64_t i = 0; i < kBlock; ++i) x[i] = static_cast<T>(i + 1) / 512;
  const void* buffers[] = {x.data(), y.data()};
  std::chrono::duration<double, std::nano> best(HUGE_VAL);
  for (int trial = 0; trial < 200; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    loop.Run(buffers, kBlock);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / kBlock;
}

template <typename T>
double Measure(Opcode opcode, uint32_t stride, const Target& target) {
  constexpr bool kIsF32 = sizeof(T) == 4;
  using Wide = std::conditional_t<kIsF32, double, long double>;
  using Bits = std::conditional_t<kIsF32, uint32_t, uint64_t>;
  Module module;
  Builder b(*module.AddComputation("f"));
  Instruction* parameter = b.Parameter(Shape(kIsF32 ? ElementType::kF32 : ElementType::kF64));
  const ElementLoop loop(*b.Finish(b.Op(opcode, {parameter})), 4 * target.vector_bytes / sizeof(T),
                         target);

  std::mt19937 low_bits(stride);
  std::vector<T> x(kBlock), y(kBlock);
  const void* buffers[] = {x.data(), y.data()};
  double worst = 0, worst_x = 0;
  for (uint64_t top = 0; top <= UINT32_MAX;) {
    for (T& element : x) {
      element = std::bit_cast<T>(static_cast<Bits>(kIsF32 ? top : top << 32 | low_bits()));
      top += stride;
    }
    loop.Run(buffers, kBlock);
    for (int64_t i = 0; i < kBlock; ++i) {
      if (const double error = Error(y[i], Reference<Wide>(opcode, x[i])); error > worst) {
        worst = error;
        worst_x = x[i];
      }
    }
  }
  std::printf("%-22s %6.3f ULP at %-24a %6.2f ns\n", std::string(Name(opcode)).c_str(), worst,
              worst_x, NanosecondsPerElement<T>(loop));
  return worst;
}

int Usage() {
  std::fputs("usage: math_accuracy f32|f64 STRIDE CPU OP...\n", stderr);
  return 2;
}

int Main(const std::vector<std::string>& arguments) {
  uint32_t stride = 0;
  if (arguments.size() < 4 || !absl::SimpleAtoi(arguments[1], &stride) || stride == 0) {
    return Usage();
  }
  const absl::StatusOr<Target> target = FindTarget(arguments[2]);
  if (!target.ok() || (arguments[0] != "f32" && arguments[0] != "f64")) return Usage();
  const auto measure = arguments[0] == "f32" ? Measure<float> : Measure<double>;
  double worst = 0;
  for (size_t i = 3; i < arguments.size(); ++i) {
    const std::optional<Opcode> opcode = OpcodeNamed(arguments[i]);
    if (!opcode || !Has(*opcode, kTranscendental) || Arity(*opcode) != 1) return Usage();
    worst = std::max(worst, measure(*opcode, stride, *target));
  }
  return worst <= 2 ? 0 : 1;
}

}  // namespace
}  // namespace hlojit

int main(int argc, char** argv) { return hlojit::Main({argv + 1, argv + argc}); }
