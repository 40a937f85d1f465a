// The formulas for complex functions, against the C library's in long double.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include "absl/strings/substitute.h"
#include "hlojit/tests/passes/lowering_harness.h"

namespace hlojit {
namespace {

using Exact = std::complex<long double>;

// The error, in units of the type's epsilon times the result's magnitude.
constexpr int kMaxError = 6;

template <typename T>
constexpr ElementType kComplexType = sizeof(T) == 4 ? ElementType::kC64 : ElementType::kC128;

// Both sides of each branch cut, the poles, the edge of exp's range and the type's extremes.
template <typename T>
std::vector<Exact> Points(bool coarse) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> sizes = {0, Limits::min(), 1, 2.5, Limits::max()};
  if (!coarse) {
    sizes.insert(sizes.end(), {Limits::denorm_min(), 1e-9, 0.3, 1 + Limits::epsilon(), 25,
                               std::log(Limits::max()) + T{0.3}, 1e15});
  }
  std::vector<Exact> points;
  for (T x : sizes) {
    for (T y : sizes) points.insert(points.end(), {{x, y}, {-x, y}, {x, -y}, {-x, -y}});
  }
  return points;
}

template <typename T>
Literal ToLiteral(const std::vector<Exact>& points) {
  Literal literal(Shape(kComplexType<T>, {std::ssize(points)}));
  for (size_t i = 0; i < points.size(); ++i) {
    literal.SetNumber(2 * i, points[i].real());
    literal.SetNumber(2 * i + 1, points[i].imag());
  }
  return literal;
}

// A part that overflows must be infinite. Where the exact result has a NaN, anything goes.
template <typename T>
bool IsClose(Exact found, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact.real()) || std::isnan(exact.imag())) return true;
  const long double size = std::min<long double>(std::abs(exact), Limits::max());
  const long double bound = kMaxError * (size * Limits::epsilon() + Limits::denorm_min());
  const auto is_close = [&](long double a, long double b) {
    return a == static_cast<T>(b) || std::abs(a - b) <= bound;
  };
  return is_close(found.real(), exact.real()) && is_close(found.imag(), exact.imag());
}

template <typename T, typename Oracle>
void ExpectAccurate(const char* formula, const std::vector<Exact>& z, const std::vector<Exact>& w,
                    Oracle oracle) {
  const Literal first = ToLiteral<T>(z);
  const absl::StatusOr<Literal> result = LowerAndEvaluate(
      absl::Substitute("e { z = $0 parameter(0) w = $0 parameter(1) r = $0 convert($1) }",
                       first.shape().ToString(), formula),
      {first, ToLiteral<T>(w)});
  ASSERT_TRUE(result.ok()) << result.status();
  constexpr int kMaxReports = 4;
  for (size_t i = 0, reports = 0; i < z.size() && reports < kMaxReports; ++i) {
    const Exact found(result->Number(2 * i), result->Number(2 * i + 1));
    if (IsClose<T>(found, oracle(z[i], w[i]))) continue;
    ++reports;
    ADD_FAILURE() << formula << " of " << z[i] << ", " << w[i] << " is " << found << ", not "
                  << oracle(z[i], w[i]);
  }
}

template <typename T>
class ComplexTest : public testing::Test {};
using Components = testing::Types<float, double>;
TYPED_TEST_SUITE(ComplexTest, Components);

Exact Expm1(Exact z) {
  return z.real() > -1 ? 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L) : std::exp(z) - 1.0L;
}

Exact Log1p(Exact z) {
  return std::abs(z) < 0.5 ? 2.0L * std::atanh(z / (z + 2.0L)) : std::log(z + 1.0L);
}

TYPED_TEST(ComplexTest, FunctionsOfOneArgument) {
  const struct {
    const char* formula;
    Exact (*oracle)(Exact);
  } cases[] = {
      {"abs(z)", [](Exact z) { return Exact(std::abs(z)); }},
      {"sign(z)", [](Exact z) { return z == 0.0L ? z : z / std::abs(z); }},
      {"sqrt(z)", [](Exact z) { return std::sqrt(z); }},
      {"rsqrt(z)", [](Exact z) { return 1.0L / std::sqrt(z); }},
      {"cbrt(z)", [](Exact z) { return std::polar(std::cbrt(std::abs(z)), std::arg(z) / 3); }},
      {"exponential(z)", [](Exact z) { return std::exp(z); }},
      {"exponential-minus-one(z)", Expm1},
      {"log(z)", [](Exact z) { return std::log(z); }},
      {"log-plus-one(z)", Log1p},
      {"logistic(z)", [](Exact z) { return 1.0L / (1.0L + std::exp(-z)); }},
      {"sine(z)", [](Exact z) { return std::sin(z); }},
      {"cosine(z)", [](Exact z) { return std::cos(z); }},
      {"tan(z)", [](Exact z) { return std::tan(z); }},
      {"sinh(z)", [](Exact z) { return std::sinh(z); }},
      {"cosh(z)", [](Exact z) { return std::cosh(z); }},
      {"tanh(z)", [](Exact z) { return std::tanh(z); }},
      {"asin(z)", [](Exact z) { return std::asin(z); }},
      {"acos(z)", [](Exact z) { return std::acos(z); }},
      {"atan(z)", [](Exact z) { return std::atan(z); }},
      {"asinh(z)", [](Exact z) { return std::asinh(z); }},
      {"acosh(z)", [](Exact z) { return std::acosh(z); }},
      {"atanh(z)", [](Exact z) { return std::atanh(z); }},
  };
  const std::vector<Exact> points = Points<TypeParam>(/*coarse=*/false);
  for (const auto& c : cases) {
    ExpectAccurate<TypeParam>(c.formula, points, points,
                              [&](Exact z, Exact) { return c.oracle(z); });
  }
}

TYPED_TEST(ComplexTest, DivisionAtTheExtremes) {
  std::vector<Exact> z, w;
  for (Exact divisor : Points<TypeParam>(/*coarse=*/true)) {
    for (Exact dividend : Points<TypeParam>(/*coarse=*/true)) {
      if (std::signbit(dividend.imag())) continue;
      z.push_back(dividend);
      w.push_back(divisor);
    }
  }
  ExpectAccurate<TypeParam>("divide(z, w)", z, w, std::divides<Exact>());
}

TYPED_TEST(ComplexTest, PowerAndAtan2) {
  const std::vector<Exact> z = {{1.5, -2}, {-4, 0}, {-4, -0.0}, {0, 0}, {0, 0}, {0.25, 1}};
  const std::vector<Exact> w = {{0.5, 1}, {0.5, 0}, {0.5, 0}, {2, 0}, {0, 0}, {3, 0.5}};
  ExpectAccurate<TypeParam>("power(z, w)", z, w,
                            [](Exact z, Exact w) { return w == 0.0L ? 1 : std::pow(z, w); });
  // In the right half-plane it is the arc tangent of the quotient.
  ExpectAccurate<TypeParam>("atan2(z, w)", {{1, 0.5}, {-3, 0}}, {{2, 0.25}, {1, 0}},
                            [](Exact y, Exact x) { return std::atan(y / x); });
}

}  // namespace
}  // namespace hlojit
