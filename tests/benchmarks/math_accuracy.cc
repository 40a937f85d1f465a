// Measures the largest error and the speed of compiled transcendentals.
//
//   math_accuracy f32|f64 STRIDE CPU OP...      math_accuracy f32 1 '' exponential tanh
//
// It tries every STRIDE-th of 2^32 inputs: every f32, or an f64 for each value of the top 32 bits.
// A second operand is drawn to suit the first, unless it is given, as in `power=1.5`.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tests/codegen/element_loop.h"

namespace hlojit {
namespace {

constexpr int64_t kBlock = 2048;

// The C library's function in the next wider type.
template <typename Wide>
Wide Reference(Opcode opcode, Wide x, Wide y) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
    case kAcos:     return std::acos(x);
    case kAcosh:    return std::acosh(x);
    case kAsin:     return std::asin(x);
    case kAsinh:    return std::asinh(x);
    case kAtan:     return std::atan(x);
    case kAtan2:    return std::atan2(x, y);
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
    case kPower:    return std::pow(x, y);
    case kRsqrt:    return 1 / std::sqrt(x);
    case kSin:      return std::sin(x);
    case kSinh:     return std::sinh(x);
    case kTan:      return std::tan(x);
    case kTanh:     return std::tanh(x);
    default:        HLOJIT_UNREACHABLE();
  }
  // clang-format on
}

// For a power, an exponent that puts the result anywhere in the type's range, since the error is
// largest at its ends. For an angle, a side of about the same length.
template <typename T>
T SecondOperand(Opcode opcode, T x, std::mt19937& random) {
  const double share = std::uniform_real_distribution(-1.0, 1.0)(random);
  if (opcode != Opcode::kPower) return x * std::tan(1.57 * share);
  const double y = 1.1 * std::numeric_limits<T>::max_exponent * share / std::log2(std::fabs(x));
  return x < 0 ? std::round(y) : y;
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
  std::vector<T> x(kBlock), results(kBlock);
  for (int64_t i = 0; i < kBlock; ++i) x[i] = static_cast<T>(i + 1) / 512;
  const void* buffers[] = {x.data(), x.data(), results.data()};
  std::chrono::duration<double, std::nano> best(HUGE_VAL);
  for (int trial = 0; trial < 200; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    loop.Run(buffers, kBlock);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / kBlock;
}

template <typename T>
double Measure(Opcode opcode, std::optional<double> constant, uint32_t stride,
               const Target& target) {
  constexpr bool kIsF32 = sizeof(T) == 4;
  using Wide = std::conditional_t<kIsF32, double, long double>;
  using Bits = std::conditional_t<kIsF32, uint32_t, uint64_t>;
  Module module;
  Builder b(*module.AddComputation("f"));
  const Shape scalar(kIsF32 ? ElementType::kF32 : ElementType::kF64);
  std::vector<Instruction*> operands = {b.Parameter(scalar), b.Parameter(scalar)};
  if (constant) operands[1] = b.Scalar(scalar.type(), *constant);
  operands.resize(Arity(opcode));
  const ElementLoop loop(*b.Finish(b.Op(opcode, operands)), 4 * target.vector_bytes / sizeof(T),
                         target);

  std::mt19937 random(stride);
  std::vector<T> x(kBlock), y(kBlock, constant.value_or(0)), results(kBlock);
  const void* buffers[] = {x.data(), y.data(), results.data()};
  double worst = 0, worst_x = 0, worst_y = 0;
  for (uint64_t top = 0; top <= UINT32_MAX;) {
    for (int64_t i = 0; i < kBlock; ++i, top += stride) {
      x[i] = std::bit_cast<T>(static_cast<Bits>(kIsF32 ? top : top << 32 | random()));
      if (Arity(opcode) == 2 && !constant) y[i] = SecondOperand(opcode, x[i], random);
    }
    loop.Run(buffers, kBlock);
    for (int64_t i = 0; i < kBlock; ++i) {
      const double error = Error(results[i], Reference<Wide>(opcode, x[i], y[i]));
      if (error > worst) std::tie(worst, worst_x, worst_y) = std::tuple(error, x[i], y[i]);
    }
  }
  std::printf("%-22s %6.3f ULP at %-24a %-24a %6.2f ns\n", std::string(Name(opcode)).c_str(), worst,
              worst_x, worst_y, NanosecondsPerElement<T>(loop));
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
    const auto [name, number] =
        std::pair<std::string, std::string>(absl::StrSplit(arguments[i], '='));
    const std::optional<Opcode> opcode = OpcodeNamed(name);
    if (!opcode || !Has(*opcode, kTranscendental)) return Usage();
    std::optional<double> constant;
    if (!number.empty() && !absl::SimpleAtod(number, &constant.emplace())) return Usage();
    worst = std::max(worst, measure(*opcode, constant, stride, *target));
  }
  return worst <= 2 ? 0 : 1;
}

}  // namespace
}  // namespace hlojit

int main(int argc, char** argv) { return hlojit::Main({argv + 1, argv + argc}); }
