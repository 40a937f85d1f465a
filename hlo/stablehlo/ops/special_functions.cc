// The functions of chlo that HLO has no op for, as formulas in those that it has.
#include <cmath>
#include <numbers>
#include <vector>

#include "hlojit/hlo/expression.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"

namespace hlojit::stablehlo {
namespace {

using ElementType::kF32, ElementType::kF64;
using enum Opcode;
using Numbers = absl::Span<const double>;

constexpr long double kPi = std::numbers::pi_v<long double>;

// B2, B4, ...
constexpr double kBernoulli[] = {1.0 / 6,       -1.0 / 30,       1.0 / 42,      -1.0 / 30,
                                 5.0 / 66,      -691.0 / 2730,   7.0 / 6,       -3617.0 / 510,
                                 43867.0 / 798, -174611.0 / 330, 854513.0 / 138};
// From here up, the asymptotic series in those numbers reach the precision of f64. A recurrence
// brings smaller arguments there.
constexpr int kShift = 10;

// The Chebyshev series of (1 + 2x) exp(x^2) erfc(x) in (x - 4) / (x + 4), for all x >= 0, from its
// values at 64 nodes. The change of variable is Shepherd and Laframboise's (1981).
constexpr double kErfcSeries[] = {
    1.1774832005374487,      -0.0072607966203019009,  -0.081265123236184997,
    0.060092128041222249,    -0.028753935580276661,   0.010595663363472859,
    -0.0031369272945542641,  0.00074564943725361843,  -0.0001369696503010054,
    1.7183861600300937e-05,  -7.1583646234503465e-07, -2.4261399442449534e-07,
    5.5765709395703566e-08,  -2.1057869513809494e-09, -1.1717889351884957e-09,
    1.9098355172456688e-10,  1.408871764208813e-11,   -6.9011083204808152e-12,
    9.1679583641112937e-14,  2.1454508286554553e-13,  -1.4716575027010623e-14,
    -6.6686751187704082e-15, 7.5045985098800835e-16,  2.22009300666632e-16};
constexpr int kErfcTermsInF32 = 13;

// The polynomials of M. Giles, "Approximating the erfinv function" (2010), lowest power first. JAX
// draws normal numbers with them, so any others would give other numbers for the same key.
constexpr double kErfInvF32Center[] = {1.50140941,     0.246640727,    -0.00417768164,
                                       -0.00125372503, 0.00021858087,  -4.39150654e-06,
                                       -3.5233877e-06, 3.43273939e-07, 2.81022636e-08};
constexpr double kErfInvF32Tail[] = {2.83297682,    1.00167406,     0.00943887047,
                                     -0.0076224613, 0.00573950773,  -0.00367342844,
                                     0.00134934322, 0.000100950558, -0.000200214257};
constexpr double kErfInvF64Center[] = {
    1.6536545626831027,      0.24015818242558962,    -0.0060336708714301491,
    -0.000740702534166267,   0.00018673420803405714, -1.3882523362786469e-05,
    -1.3654692000834679e-06, 4.2347877827932404e-07, -2.9070369957882005e-08,
    -4.1126339803469837e-09, 1.0512122733215323e-09, -5.4154120542946279e-11,
    -1.2975133253453532e-11, 2.6335093153082323e-12, -8.1519341976054722e-14,
    -4.0545662729752069e-14, 6.6376381343583238e-15, 2.0972767875968562e-17,
    -1.3331716628546209e-16, 1.1157877678025181e-17, 1.28584807152564e-18,
    -1.6850591381820166e-19, -3.64441206401782e-21};
constexpr double kErfInvF64Middle[] = {
    3.0838856104922208,     1.0052589676941592,      0.0053709145535900636,
    -0.0037512085075692412, 0.0024914420961078508,   -0.0016882755560235047,
    0.0009532893797373805,  -0.00035503752036284748, 2.4031110387097894e-05,
    6.8284851459573175e-05, -4.7318229009055734e-05, 1.2475304481671779e-05,
    2.9234449089955446e-06, -4.013867526981546e-06,  1.5027403968909828e-06,
    1.8239629214389228e-08, -2.7517406297064545e-07, 9.0756561938885391e-08,
    2.2137376921775787e-09};
constexpr double kErfInvF64Tail[] = {
    4.8499064014085844,      1.0103004648645344,     -0.00013871931833623122,
    -0.00021503011930044477, 7.5995277030017761e-05, -1.9681778105531671e-05,
    4.5260625972231537e-06,  -9.9298272942317e-07,   2.2900482228026655e-07,
    -6.7711997758452339e-08, 2.9147953450901081e-08, -1.496002662714924e-08,
    7.61570120807834e-09,    -3.789465440126737e-09, 1.5076572693500548e-09,
    -2.5556418169965252e-10, -2.7109920616438573e-11};

Expr Abs(Expr x) { return Op(kAbs, x); }
Expr Log(Expr x) { return Op(kLog, x); }
Expr IsWhole(Expr x) { return x == Op(kFloor, x); }
// Exact, so that a function of period 1 keeps its precision far from zero.
Expr FromNearestInteger(Expr x) { return x - Op(kRoundNearestEven, x); }

// Lowest power first.
Expr Polynomial(Expr x, Numbers coefficients) {
  Expr sum = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = sum * x + coefficients[i];
  return sum;
}

// The sum of B(2k) x^(k-1) / divisor(2k), from k = 1.
Expr BernoulliSeries(Expr x, double (*divisor)(double)) {
  std::vector<double> coefficients;
  for (const double b : Numbers(kBernoulli).first(8)) {
    coefficients.push_back(b / divisor(2 * (static_cast<double>(coefficients.size()) + 1)));
  }
  return Polynomial(x, coefficients);
}

Expr LgammaOf(Expr x) {
  const Expr y = Select(x < 0, 1 - x, x);
  const Expr is_small = y < kShift;
  Expr product = y;
  for (int k = 1; k < kShift; ++k) product = product * (y + k);
  const Expr z = Select(is_small, y + kShift, y);
  const Expr stirling = (z - 0.5) * (Log(z) - 1) + (std::log(2 * kPi) - 1) / 2 +
                        BernoulliSeries(1 / (z * z), [](double n) { return n * (n - 1); }) / z;
  const Expr of_y = Select((y == 1) | (y == 2), 0, stirling - Log(Select(is_small, product, 1)));
  const Expr reflected = std::log(kPi) - Log(Abs(Op(kSin, kPi * FromNearestInteger(x)))) - of_y;
  return Select((Abs(x) == INFINITY) | ((x < 0) & IsWhole(x)), INFINITY,
                Select(x < 0, reflected, of_y));
}

Expr DigammaOf(Expr x) {
  const Expr y = Select(x < 0, 1 - x, x);
  const Expr z = y + kShift;
  const Expr w = 1 / (z * z);
  Expr of_y = Log(z) - 0.5 / z - w * BernoulliSeries(w, [](double n) { return n; });
  for (int k = kShift - 1; k >= 0; --k) of_y = of_y - 1 / (y + k);
  const Expr reflected = of_y - kPi / Op(kTan, kPi * FromNearestInteger(x));
  return Select((x <= 0) & IsWhole(x), NAN, Select(x < 0, reflected, of_y));
}

// The sum of (q + k)^-s over all k >= 0, for q > 0: its first terms, and Euler and Maclaurin's
// formula for the rest.
Expr PowerSum(Expr s, Expr q) {
  const Expr a = q + kShift;
  Expr rest = a / (s - 1) + 0.5;
  Expr factor = s / a / 2;  // s (s + 1) ... (s + n - 2) / (n! a^(n - 1)), for n = 2, 4, ...
  for (int n = 2; const double b : kBernoulli) {
    rest = rest + factor * b;
    factor = factor * (s + (n - 1)) * (s + n) / (a * a * ((n + 1) * (n + 2)));
    n += 2;
  }
  const Expr power = Op(kPower, a, -s);
  Expr sum = Select(power == 0, 0, power * rest);
  for (int k = kShift - 1; k >= 0; --k) sum = sum + Op(kPower, q + k, -s);
  return sum;
}

Expr ZetaOf(Expr s, Expr q) {
  // Below zero, the terms up to the first positive one are a difference of two such sums.
  const Expr first_positive = Select(q < 0, q - Op(kFloor, q), q);
  const Expr negative_terms = PowerSum(s, 1 - first_positive) - PowerSum(s, 1 - q);
  const Expr is_even = IsWhole(s / 2);
  const Expr sum = PowerSum(s, first_positive) +
                   Select(q < 0, Select(is_even, negative_terms, -negative_terms), 0);
  const Expr at_pole = Select(is_even, s.Like(INFINITY), NAN);
  const Expr is_undefined = (s < 1) | ((q <= 0) & !IsWhole(s));
  return Select(s == 1, INFINITY,
                Select(is_undefined, NAN, Select((q <= 0) & IsWhole(q), at_pole, sum)));
}

Expr PolygammaOf(Expr n, Expr x) {
  const Expr magnitude = Op(kExp, LgammaOf(n + 1)) * ZetaOf(n + 1, x);
  const Expr value = Select(n == 0, DigammaOf(x), Select(IsWhole(n / 2), -magnitude, magnitude));
  return Select((n >= 0) & IsWhole(n), value, NAN);
}

// The power series has no cancellation, and serves until the asymptotic one is precise enough.
Expr BesselI1eOf(Expr x) {
  constexpr int kSwitch = 20, kPowerTerms = 36, kAsymptoticTerms = 26;
  std::vector<double> power = {0.5};
  std::vector<double> asymptotic = {1 / std::sqrt(2 * std::numbers::pi)};
  for (int k = 1; k < kPowerTerms; ++k) power.push_back(power.back() / (4 * k * (k + 1)));
  for (int k = 1; k < kAsymptoticTerms; ++k) {
    asymptotic.push_back(asymptotic.back() * (2 * k - 3) * (2 * k + 1) / (8 * k));
  }
  const Expr a = Abs(x);
  return Select(a < kSwitch, x * Polynomial(x * x, power) * Op(kExp, -a),
                Op(kSign, x) * Polynomial(1 / a, asymptotic) / Op(kSqrt, a));
}

Expr ErfcOf(Expr x) {
  const Numbers series =
      Numbers(kErfcSeries).subspan(0, x->type() == kF32 ? kErfcTermsInF32 : Numbers::npos);
  const Expr a = Abs(x);
  const Expr twice_t = 2 - 16 / (a + 4);
  // Clenshaw's recurrence.
  Expr later = series.back();
  Expr sum = twice_t * later + series[series.size() - 2];
  for (size_t k = series.size() - 3; k > 0; --k) {
    later = std::exchange(sum, twice_t * sum + (x.Like(series[k]) - later));
  }
  const Expr of_a = (twice_t * sum * 0.5 - later + series[0]) / (1 + 2 * a) * Op(kExp, -(x * x));
  return Select(x == 0, 1, Select(x < 0, 2 - of_a, of_a));
}

Expr ErfInvOf(Expr x) {
  const Expr w = -Op(kLog1p, -(x * x));
  const Expr root = Op(kSqrt, w);
  const Expr ratio = x->type() == kF32
                         ? Select(w < 5, Polynomial(w - 2.5, kErfInvF32Center),
                                  Polynomial(root - 3, kErfInvF32Tail))
                         : Select(w < 6.25, Polynomial(w - 3.125, kErfInvF64Center),
                                  Select(w < 16, Polynomial(root - 3.25, kErfInvF64Middle),
                                         Polynomial(root - 5, kErfInvF64Tail)));
  return Select(Abs(x) == 1, INFINITY, ratio) * x;
}

// Computes in `narrowest` or the operands' type, whichever is wider, and rounds once.
template <typename... Operands>
Instruction* Apply(OpContext& c, ElementType narrowest, Expr (*formula)(Expr, Operands...)) {
  const Shape& shape = c.operand(0)->shape();
  if (!IsFloat(shape.type()) || c.operands().back()->shape() != shape) {
    return c.Fail("this op takes real floats, all of one shape");
  }
  const ElementType type = shape.type() == kF64 ? kF64 : narrowest;
  const Expr first = Expr(c.b, c.operand(0)).Convert(type);
  return formula(first, Operands(c.b, c.operand(1)).Convert(type)...).Convert(shape.type()).get();
}

}  // namespace

// These two are in the inner loops of models, in activations and in random numbers.
Instruction* ErfInv(OpContext& c) { return Apply(c, kF32, ErfInvOf); }
Instruction* Erfc(OpContext& c) { return Apply(c, kF32, ErfcOf); }
// The recurrences cancel near the functions' zeros, which f64 hides from narrower types.
Instruction* BesselI1e(OpContext& c) { return Apply(c, kF64, BesselI1eOf); }
Instruction* Digamma(OpContext& c) { return Apply(c, kF64, DigammaOf); }
Instruction* Lgamma(OpContext& c) { return Apply(c, kF64, LgammaOf); }
Instruction* Polygamma(OpContext& c) { return Apply(c, kF64, PolygammaOf); }
Instruction* Zeta(OpContext& c) { return Apply(c, kF64, ZetaOf); }

}  // namespace hlojit::stablehlo
