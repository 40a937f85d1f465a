// Each polynomial lists its coefficients from the constant one up. It minimizes the largest
// relative error of the function that it serves (Lawson's iteration, with the later coefficients
// fitted again after each is rounded). tests/benchmarks/math_accuracy.cc measures the outcome.
#include "hlojit/codegen/emit/elements/inline_math.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "hlojit/codegen/emit/elements/calls.h"

namespace hlojit {
namespace {

using Polynomial = absl::Span<const double>;

// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
constexpr double kExpTailF32[] = {0x1.fffffep-2, 0x1.5554b4p-3, 0x1.5556f2p-5, 0x1.122546p-7,
                                  0x1.6b9c5ep-10};
constexpr double kExpTailF64[] = {
    0x1.0000000000005p-1,  0x1.555555555554ep-3,  0x1.555555555225bp-5,  0x1.111111111514dp-7,
    0x1.6c16c17ecfb1dp-10, 0x1.a01a0185ed460p-13, 0x1.a019a7b4452a3p-16, 0x1.71de68ed662e6p-19,
    0x1.28a191d8734adp-22, 0x1.ae9566be6ecb7p-26};

// (2 atanh(s) - 2 s) / s^3 as a function of s^2, for |s| <= 1/5.
constexpr double kAtanhTailF32[] = {0x1.5555b4p-1, 0x1.992ac4p-2, 0x1.36e916p-2};
constexpr double kAtanhTailF64[] = {
    0x1.5555555555776p-1, 0x1.99999998f0bc9p-2, 0x1.249249b223ccdp-2, 0x1.c71c0164a821ep-3,
    0x1.7474e28791e75p-3, 0x1.3852dd8a2890fp-3, 0x1.3abde4ca9f61cp-3};

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, likewise.
constexpr double kAtanhFarTailF32[] = {0x1.999aa0p-2, 0x1.241a4ep-2, 0x1.e8e492p-3};
constexpr double kAtanhFarTailF64[] = {
    0x1.9999999999968p-2, 0x1.2492492498d37p-2, 0x1.c71c71bc78f35p-3, 0x1.745d1bc26d6b6p-3,
    0x1.3b12992ad6933p-3, 0x1.113a024b6aae2p-3, 0x1.dad2fe0975eadp-4, 0x1.0175a1c8054bdp-3};

// (atan(t) - t) / t^3 as a function of t^2, for |t| <= 1.
constexpr double kAtanTailF32[] = {-0x1.55553ep-2, 0x1.9991ecp-3,  -0x1.242118p-3,
                                   0x1.c09440p-4,  -0x1.582534p-4, 0x1.da98eep-5,
                                   -0x1.fe7578p-6, 0x1.654890p-7,  -0x1.d58f5ap-10};
constexpr double kAtanTailF64[] = {
    -0x1.5555555555525p-2, 0x1.99999999954b1p-3,  -0x1.249249237c635p-3,  0x1.c71c717f3dd58p-4,
    -0x1.745d11a5c51f3p-4, 0x1.3b1366407a351p-4,  -0x1.110e4e9237259p-4,  0x1.e1bb8a4cbbeaap-5,
    -0x1.ae5dfeae809aep-5, 0x1.82d9669e1e47bp-5,  -0x1.59a06e2cca190p-5,  0x1.2c27756424f37p-5,
    -0x1.e9e5222a9fbe9p-6, 0x1.68241b201e841p-6,  -0x1.c762f7a3a83fbp-7,  0x1.d77bb5fc6378ep-8,
    -0x1.79fc31bb1fd03p-9, 0x1.b3a65b9a2aabcp-11, -0x1.3eeeee1da6ea2p-13, 0x1.bb7dd4d459d40p-17};

// -log(erfc(x)) / x - 1 for 0 <= x <= kErfIsOne.
constexpr double kErfExponentF32[] = {0x1.06eba8p-3,   0x1.45f300p-1,   0x1.a4f8c4p-4,
                                      -0x1.39b7c8p-6,  -0x1.637df0p-13, 0x1.b7457cp-10,
                                      -0x1.4e2a7cp-11, 0x1.f28cecp-14,  -0x1.3b0454p-17};

// erf(x) / x - 1 as a function of x^2, for |x| <= 1; and log(erfc(1 + u)) for 0 <= u <= 5.
constexpr double kErfNearF64[] = {
    0x1.06eba8214db68p-3,  -0x1.812746b0379b2p-2,  0x1.ce2f21a0408d1p-4,  -0x1.b82ce311ee06bp-6,
    0x1.565bccf7e1beep-8,  -0x1.c02db01474bf5p-11, 0x1.f9a2b750adb0ep-14, -0x1.f4ca200003f65p-17,
    0x1.b97e410870c52p-20, -0x1.5bfe626883391p-23, 0x1.d6e3521fef030p-27, -0x1.ab141f1d2652cp-31};
constexpr double kErfFarF64[] = {
    -0x1.d97fbf27aa2a1p+0,  -0x1.51c9b0006c229p+1,  -0x1.afabc11a2a73ap-1,  -0x1.5477f09a462a9p-5,
    0x1.48c9d3941135dp-7,   -0x1.033f5bd50546ap-9,  0x1.f1b0b0db28480p-13,  0x1.b925d95ec471dp-16,
    -0x1.c84472ce06281p-16, 0x1.445fca622db51p-17,  -0x1.1d9a55d6e02b9p-19, 0x1.b1d2099962a08p-23,
    0x1.fe868a3990db5p-25,  -0x1.234cec8709738p-25, 0x1.294a0cc1bdb46p-27,  -0x1.70d3ece82c063p-30,
    0x1.0b6ff4f53bad6p-33,  -0x1.5da6d84c366d6p-38};

// (sin(r) - r) / r^3 and (cos(r) - 1) / r^2 as functions of r^2, for |r| <= 0.79.
constexpr double kSineTailF32[] = {-0x1.555546p-3, 0x1.11076ap-7, -0x1.994c30p-13};
constexpr double kSineTailF64[] = {-0x1.5555555555548p-3,  0x1.111111110f711p-7,
                                   -0x1.a01a019be2266p-13, 0x1.71de354cdbc63p-19,
                                   -0x1.ae5e437d7e556p-26, 0x1.5d889f9bd291ep-33};
constexpr double kCosineTailF32[] = {-0.5, 0x1.55554ap-5, -0x1.6c0c1ap-10, 0x1.99e0e4p-16};
constexpr double kCosineTailF64[] = {-0.5,
                                     0x1.555555555554bp-5,
                                     -0x1.6c16c16c14fc7p-10,
                                     0x1.a01a019c818bdp-16,
                                     -0x1.27e4f7e42c27ap-22,
                                     0x1.1ee9d0a1d8fb8p-29,
                                     -0x1.8f9fcc27f775cp-37};

// From these arguments on, the result rounds to 1: erf in f32, and tanh in either type.
constexpr double kErfIsOne = 3.95;
constexpr double kTanhIsOne = 20;

struct Precision {
  int mantissa_bits;
  int64_t bias;
  double ln2_high;  // ln(2), rounded.
  double ln2_low;   // What that leaves out.
  // In f32 ln(2) happens to round by just 0.03 ULP, so only exp, which magnifies it, needs the
  // rest.
  bool ln2_high_suffices;
  double half_pi[3];     // Each part is what the earlier ones leave out, rounded.
  double huge_angle;     // Up to here three parts are enough.
  double two_thirds[2];  // In parts, as half_pi is.
  Polynomial exp_tail;
  Polynomial atanh_tail;
  Polynomial atanh_far_tail;
  Polynomial atan_tail;
  Polynomial sine_tail;
  Polynomial cosine_tail;

  // The bits of 2^exponent.
  int64_t PowerOfTwo(int exponent) const { return (bias + exponent) << mantissa_bits; }
  // Floats of this size are one apart, so adding it rounds to an integer.
  double Shifter() const { return std::ldexp(1.5, mantissa_bits); }
};

constexpr Precision kF32 = {.mantissa_bits = 23,
                            .bias = 127,
                            .ln2_high = 0x1.62e43p-1,
                            .ln2_low = -0x1.05c61p-29,
                            .ln2_high_suffices = true,
                            .half_pi = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
                            .huge_angle = 0x1p17,
                            .two_thirds = {0x1.555556p-1, -0x1.555556p-26},
                            .exp_tail = kExpTailF32,
                            .atanh_tail = kAtanhTailF32,
                            .atanh_far_tail = kAtanhFarTailF32,
                            .atan_tail = kAtanTailF32,
                            .sine_tail = kSineTailF32,
                            .cosine_tail = kCosineTailF32};
constexpr Precision kF64 = {
    .mantissa_bits = 52,
    .bias = 1023,
    .ln2_high = std::numbers::ln2,
    .ln2_low = 0x1.abc9e3b39803fp-56,
    .ln2_high_suffices = false,
    .half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110},
    .huge_angle = 0x1p30,
    .two_thirds = {0x1.5555555555555p-1, 0x1.5555555555555p-55},
    .exp_tail = kExpTailF64,
    .atanh_tail = kAtanhTailF64,
    .atanh_far_tail = kAtanhFarTailF64,
    .atan_tail = kAtanTailF64,
    .sine_tail = kSineTailF64,
    .cosine_tail = kCosineTailF64};

const Precision& PrecisionOf(const Lanes& x) { return x.width() == 32 ? kF32 : kF64; }

// Horner's rule on pairs of terms. It costs one product more than the plain rule but halves the
// chain of dependent instructions, which is what limits these functions.
Lanes Evaluate(Polynomial polynomial, Lanes x) {
  const auto pair = [&](size_t i) {
    return i + 1 < polynomial.size() ? x.Fma(polynomial[i + 1], polynomial[i])
                                     : x.Splat(polynomial[i]);
  };
  const Lanes square = x * x;
  size_t i = (polynomial.size() - 1) / 2 * 2;
  Lanes sum = pair(i);
  for (; i > 0; i -= 2) sum = sum.Fma(square, pair(i - 2));
  return sum;
}

// x = n ln(2) + r.
struct ReducedArgument {
  Lanes r;
  Lanes biased_n;  // An integer whose low bits are n + offset.
};

ReducedArgument ReduceByLn2(Lanes x, int64_t offset, bool is_precise) {
  const Precision& p = PrecisionOf(x);
  const double shifter = p.Shifter() + offset;
  const Lanes shifted = x.Fma(std::numbers::log2e, shifter);
  const Lanes n = shifted - shifter;
  const Lanes r = n.Fma(-p.ln2_high, x);
  return {is_precise ? n.Fma(-p.ln2_low, r) : r, shifted.AsInteger()};
}

// exp(x + x_low), for a tiny x_low. Where x is far out of range, x_low may be anything.
Lanes ExpOfSum(Lanes x, std::optional<Lanes> x_low) {
  const Precision& p = PrecisionOf(x);
  // 2^n is applied in two halves, so that results can be subnormal or overflow. At the lower limit
  // both halves are exactly 0: exp(-10000) makes no subnormal for the processor to be slow on.
  const double lowest = -2.0 * p.bias * std::numbers::ln2;
  const double highest = (p.bias + 2.0) * std::numbers::ln2;
  auto [r, biased_n] =
      ReduceByLn2(x.AtLeast(lowest).AtMost(highest), 2 * p.bias, /*is_precise=*/true);
  if (x_low) r = r.Unless(x.Abs() < -lowest, r + *x_low);
  // Code runs in the order emitted, and the halves would only occupy registers meanwhile.
  const Lanes expm1 = Evaluate(p.exp_tail, r).Fma(r * r, r);
  const Lanes first_half = (biased_n >> 1) << p.mantissa_bits;
  const Lanes second_half = (biased_n << p.mantissa_bits) - first_half;
  return expm1.Fma(first_half.AsFloat(), first_half.AsFloat()) * second_half.AsFloat();
}

// 2^log2_factor * (exp(x) - 1), where 2^log2_factor * exp(x) is a normal number. Unless
// `is_precise`, the error grows with x, which suits a function that levels off.
Lanes ScaledExpm1(Lanes x, int log2_factor, bool is_precise = false) {
  const Precision& p = PrecisionOf(x);
  const auto [r, biased_n] =
      ReduceByLn2(x, p.bias + log2_factor, is_precise || !p.ln2_high_suffices);
  const Lanes tail = Evaluate(p.exp_tail, r);
  const Lanes scale = (biased_n << p.mantissa_bits).AsFloat();
  const Lanes linear = scale * r;
  // The large terms cancel first, exactly, which leaves one rounding that matters.
  return tail.Fma(linear * r, linear + (scale - std::ldexp(1, log2_factor)));
}

// For the bits of a positive number: k << mantissa_bits, where the number / 2^k is in [3/4, 3/2).
Lanes ShiftedExponent(Lanes bits) {
  const Precision& p = PrecisionOf(bits);
  const int64_t three_quarters = (p.PowerOfTwo(-1) + p.PowerOfTwo(0)) / 2;
  return (bits - three_quarters) & (int64_t{-1} << p.mantissa_bits);
}

// 2^k (1 + f), with f in [-1/4, 1/2]. Where the logarithm is an infinity or NaN, so is k, which
// takes those cases off the long chain of instructions that f starts.
struct LogArgument {
  Lanes minus_k;  // Negated, so that a k of 0 adds -0, which keeps the sign of log1p(-0).
  Lanes f;
};

// LogArgument::minus_k of `x`, whose ShiftedExponent is given.
Lanes NegatedExponent(Lanes x, Lanes shifted_exponent) {
  const Lanes k = shifted_exponent.ShiftRightSigned(PrecisionOf(x).mantissa_bits);
  const Lanes finite = (-k).Resize(32).ToFloat(x.width());
  return finite.Unless(x.Equals(HUGE_VAL), -HUGE_VAL)
      .Unless(x.Equals(0), HUGE_VAL)
      .Unless(~(x >= 0), NAN);
}

// One of AVX-512's instructions that take a float apart: "getexp", or "getmant" with its `control`.
Lanes Avx512Part(const char* name, std::optional<int> control, Lanes x, const Target& target) {
  return CallByRegister({x}, target, [&](absl::Span<const Lanes> piece) {
    constexpr int kCurrentRounding = 4;
    llvm::IRBuilder<>& b = x.builder();
    const int bits = piece[0].type()->getPrimitiveSizeInBits();
    const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(
        absl::StrCat("llvm.x86.avx512.mask.", name, x.width() == 32 ? ".ps." : ".pd.", bits));
    llvm::SmallVector<llvm::Value*, 5> arguments = {piece[0].value()};
    if (control) arguments.push_back(b.getInt32(*control));
    const int mask_bits = std::max(bits / x.width(), 8);
    arguments.append(
        {piece[0].value(), llvm::ConstantInt::getAllOnesValue(b.getIntNTy(mask_bits))});
    if (bits == 512) arguments.push_back(b.getInt32(kCurrentRounding));
    return x.With(b.CreateIntrinsic(id, {}, arguments));
  });
}

LogArgument SplitForLog(Lanes x, const Target& target) {
  // LLVM cannot fold these instructions on a constant.
  if (target.vector_bytes == 64 && !llvm::isa<llvm::Constant>(x.value())) {
    constexpr int kFromThreeQuartersAndNanIfNegative = 0b1111;
    const Lanes mantissa = Avx512Part("getmant", kFromThreeQuartersAndNanIfNegative, x, target);
    const auto exponent = [&](Lanes v) { return Avx512Part("getexp", std::nullopt, v, target); };
    return {exponent(mantissa) - exponent(x), mantissa - 1};
  }
  // Scales subnormals up by 2^(bias - 1) with no multiplication, which they would make slow, and
  // then takes that off an exponent field that is free to go below zero.
  const Precision& p = PrecisionOf(x);
  const Lanes scaled = (x.AsInteger() | p.PowerOfTwo(0)).AsFloat() - 1;
  const Lanes bits =
      x.AsInteger().Unless(x < std::ldexp(1, 1 - p.bias), scaled.AsInteger() - p.PowerOfTwo(-1));
  const Lanes exponent = ShiftedExponent(bits);
  return {NegatedExponent(x, exponent), (bits - exponent).AsFloat() - 1};
}

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), and writing 2 s as f - s f keeps the division's
// rounding out of the leading term.
Lanes LogOf(const LogArgument& argument) {
  const auto& [minus_k, f] = argument;
  const Precision& p = PrecisionOf(f);
  const Lanes s = f / (f + 2);
  const Lanes square = s * s;
  Lanes sum = s.Fma(square.Fma(Evaluate(p.atanh_tail, square), -f), f);
  if (!p.ln2_high_suffices) sum = minus_k.Fma(-p.ln2_low, sum);
  return minus_k.Fma(-p.ln2_high, sum);
}

// A number with more digits than its type has, as the sum of a rounded value and a small rest.
struct Extended {
  Lanes high;
  Lanes low;
};

// x * y, exactly.
Extended Product(Lanes x, Lanes y) {
  const Lanes high = x * y;
  return {high, x.Fma(y, -high)};
}

// x * y + z, where z is the larger term.
Extended ProductPlusLarger(Lanes x, Lanes y, Lanes z) {
  const Lanes high = x.Fma(y, z);
  return {high, x.Fma(y, z - high)};
}

// The logarithm with a dozen extra bits, since an exponent of up to 745 magnifies their error. As
// in LogOf this is k ln(2) + 2 s + s^3 (2/3 + s^2 tail), and only the tail can do without its
// rounding errors.
Extended ExtendedLogOf(const LogArgument& argument) {
  const auto& [minus_k, f] = argument;
  const Precision& p = PrecisionOf(f);
  const Lanes reciprocal = f.Splat(1) / (f + 2);
  const Lanes s = f * reciprocal;
  const Lanes s_low = (-s).Fma(f, s.Fma(-2, f)) * reciprocal;
  const Extended square = Product(s, s);
  const Extended cube = Product(square.high, s);
  const Extended factor = ProductPlusLarger(square.high, Evaluate(p.atanh_far_tail, square.high),
                                            s.Splat(p.two_thirds[0]));
  const Extended sum = ProductPlusLarger(cube.high, factor.high, s + s);
  const Lanes slope = square.high.Fma(square.high.Fma(2, 2), 2);  // Of 2 atanh(s).
  Lanes low = cube.high.Fma(factor.low + p.two_thirds[1], s_low.Fma(slope, sum.low));
  low = square.low.Fma(s, cube.low).Fma(factor.high, low);

  const Lanes high = minus_k.Fma(-p.ln2_high, sum.high);
  return {high, minus_k.Fma(-p.ln2_low, low) + (minus_k.Fma(-p.ln2_high, -high) + sum.high)};
}

}  // namespace

Lanes InlineExp(Lanes x) { return ExpOfSum(x, std::nullopt); }

// Half the result is computed, since 2^n overflows a little before the result does.
Lanes InlineExpm1(Lanes x) {
  const double highest = (PrecisionOf(x).bias + 1.25) * std::numbers::ln2;
  const Lanes half =
      ScaledExpm1(x.AtLeast(-2 * kTanhIsOne).AtMost(highest), -1, /*is_precise=*/true);
  return (half + half).Unless(x.Abs() < 0x1p-60, x);
}

Lanes InlineLog(Lanes x, const Target& target) { return LogOf(SplitForLog(x, target)); }

Lanes InlineLog1p(Lanes x) {
  const Precision& p = PrecisionOf(x);
  const Lanes sum = x + 1;
  const Lanes exponent = ShiftedExponent(sum.AsInteger());
  // f = (x + 1) / 2^k - 1, without the rounding of `sum`. The limit keeps 1 / 2^k normal.
  const Lanes limited = exponent.Call(llvm::Intrinsic::smin, p.PowerOfTwo(-1));
  const Lanes scaled_one = (x.AsInteger().Splat(p.PowerOfTwo(0)) - limited).AsFloat();
  const Lanes f = (x.AsInteger() - exponent).AsFloat() - (x.Splat(1) - scaled_one);
  const Lanes minus_k = NegatedExponent(sum, exponent);
  return LogOf({minus_k, f});
}

// With h = (exp(2 |x|) - 1) / 2, tanh |x| = h / (1 + h). That equals m - m * m / (1 + h) both for
// m = h and for m = 1; taking the smaller leaves the division only a small share of the result.
Lanes InlineTanh(Lanes x) {
  const Lanes magnitude = x.Abs().AtMost(kTanhIsOne);
  const Lanes h = ScaledExpm1(magnitude + magnitude, -1);
  const Lanes m = h.AtMost(1);
  return (-m).Fma(m / (h + 1), m).WithSignOf(x);
}

// erf |x| = 1 - exp(-q) for a smooth q. In f32 that one formula covers small arguments too.
Lanes InlineErf(Lanes x) {
  if (x.width() == 64) {
    const Lanes far =
        ScaledExpm1(Evaluate(kErfFarF64, (x.Abs() - 1).AtMost(5)), 0).Abs().WithSignOf(x);
    return far.Unless(x.Abs() < 1, x.Fma(Evaluate(kErfNearF64, x * x), x));
  }
  const Lanes magnitude = x.Abs().AtMost(kErfIsOne);
  const Lanes q = magnitude.Fma(Evaluate(kErfExponentF32, magnitude), magnitude);
  return ScaledExpm1(-q, 0).Abs().WithSignOf(x);
}

// |x| = n pi / 2 + r, and the low two bits of n choose the function of r and its sign.
Lanes InlineSineOrCosine(Lanes x, bool is_cosine) {
  const Precision& p = PrecisionOf(x);
  const double shifter = p.Shifter() + (is_cosine ? 1 : 0);  // A cosine is one quadrant ahead.
  const Lanes shifted = x.Abs().Fma(2 * std::numbers::inv_pi, shifter);
  const Lanes n = shifted - shifter;
  Lanes r = x.Abs();
  for (const double part : p.half_pi) r = n.Fma(-part, r);
  const Lanes square = r * r;
  const Lanes sine = Evaluate(p.sine_tail, square).Fma(square * r, r);
  const Lanes cosine = Evaluate(p.cosine_tail, square).Fma(square, 1);

  const int sign_position = x.width() - 1;
  const Lanes is_odd = (shifted.AsInteger() << sign_position).Compare(llvm::CmpInst::ICMP_SLT, 0);
  Lanes sign = shifted.AsInteger() << (sign_position - 1);
  if (!is_cosine) sign = sign ^ x.AsInteger();
  return (sine.Unless(is_odd, cosine).AsInteger() ^ (sign & (uint64_t{1} << sign_position)))
      .AsFloat();
}

// The angle is n pi / 2 + atan(t), for the n that makes |t| at most 1.
Lanes InlineAtan2(Lanes y, Lanes x) {
  const Precision& p = PrecisionOf(x);
  const Lanes run = x.Abs(), rise = y.Abs();
  const Lanes is_steep = rise > run;
  const Lanes is_left = x.AsInteger().Compare(llvm::CmpInst::ICMP_SLT, 0);
  const Lanes n = x.Splat(0).Unless(is_left, 2).Unless(is_steep, 1);
  Lanes t = rise.Unless(is_steep, run) / run.Unless(is_steep, rise);
  t = t.Unless(rise.Equals(run), x.Splat(1).Unless(run.Equals(0), 0));  // Not 0 / 0, nor inf / inf.
  t = t.Unless(is_steep ^ is_left, -t);
  const Lanes square = t * t;
  const Lanes tail = Evaluate(p.atan_tail, square).Fma(square * t, n * p.half_pi[1]);
  return (n.Fma(p.half_pi[0], t) + tail).WithSignOf(y);
}

Lanes InlinePower(Lanes x, Lanes y, const Target& target) {
  const Lanes base = x.Abs();
  const Extended log = ExtendedLogOf(SplitForLog(base, target));
  const Extended product = Product(y, log.high);
  const Lanes magnitude =
      ExpOfSum(product.high, y.Fma(log.low, product.low)).Unless(y.Equals(0) | base.Equals(1), 1);

  const auto is_whole = [](Lanes v) { return v.Call(llvm::Intrinsic::floor).Equals(v); };
  const Lanes is_integer = is_whole(y);
  const Lanes is_odd = is_integer & ~is_whole(y * 0.5);
  return magnitude.Unless(is_odd, magnitude.WithSignOf(x))
      .Unless((x < 0) & (x > -HUGE_VAL) & ~is_integer, NAN);
}

Lanes IsHugeAngle(Lanes x) { return x.Abs() > PrecisionOf(x).huge_angle; }

}  // namespace hlojit
