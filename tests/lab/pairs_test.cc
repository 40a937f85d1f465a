// The shadow of an f64 op has to see that op's own rounding. The oracle is long double, which has
// at least 11 more bits.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlojit/hlojit.h"
#include "hlojit/lab/diagnose.h"

namespace hlojit {
namespace {

using Wide = long double;
using Oracle = std::function<Wide(Wide)>;

constexpr int kCount = 2000;

// `formula` computes y of x, which is spread from `low` to `high`.
void ExpectTrueError(const std::string& formula, double low, double high, const Oracle& oracle) {
  const Module module =
      ParseModule(absl::StrCat("ENTRY e { x = f64[", kCount, "] parameter(0)  three = f64[", kCount,
                               "] broadcast(f64[] constant(3))  y = ", formula, " }"))
          .value();
  Literal x(module.entry()->parameter(0)->shape());
  for (int i = 0; i < kCount; ++i) x.SetNumber(i, low + (high - low) * (i + 0.37) / kCount);
  const Literal y = Compile(module)->Run({x}).value()[0];
  Wide distance = 0, magnitude = 0;
  for (int i = 0; i < kCount; ++i) {
    distance += std::abs(y.Number(i) - oracle(x.Number(i)));
    magnitude += std::abs(oracle(x.Number(i)));
  }
  const auto expected = static_cast<double>(distance / magnitude);
  ASSERT_GT(expected, 0) << formula;
  EXPECT_NEAR(Diagnose(module, {x})->result_errors[0], expected, expected / 100)
      << formula << " from " << low << " to " << high;
}

TEST(PairsTest, SeeTheRoundingOfEachFunction) {
  struct Case {
    const char* name;
    double low, high;
    Wide (*function)(Wide);
  };
  const Case cases[] = {
      {"sqrt", 0, 9, sqrtl},
      {"rsqrt", 1, 9, [](Wide x) { return 1 / sqrtl(x); }},
      {"cbrt", -9, 9, cbrtl},
      {"exponential", -2, 2, expl},
      {"exponential", -690, -689, expl},
      {"exponential-minus-one", -1e-7, 1e-7, expm1l},
      {"exponential-minus-one", -4, 2, expm1l},
      {"log", 1 - 1e-6, 1 + 1e-6, logl},
      {"log", 0, 1e30, logl},
      {"log-plus-one", -1, 2, log1pl},
      {"logistic", -9, 9, [](Wide x) { return 1 / (1 + expl(-x)); }},
      {"tanh", -4, 4, tanhl},
      {"sinh", -3, 3, sinhl},
      {"cosh", -3, 3, coshl},
      {"asinh", -9, 9, asinhl},
      {"acosh", 1, 9, acoshl},
      {"atanh", -1, 1, atanhl},
      {"sine", -9, 9, sinl},
      {"sine", 1e5, 1e6, sinl},
      {"cosine", -9, 9, cosl},
      {"tan", -1.4, 1.4, tanl},
      {"asin", -1, 1, asinl},
      {"acos", -1, 1, acosl},
      {"atan", -9, 9, atanl},
  };
  for (const Case& c : cases)
    ExpectTrueError(absl::StrCat(c.name, "(x)"), c.low, c.high, c.function);
  ExpectTrueError("power(three, x)", -2, 2, [](Wide x) { return powl(3, x); });
  ExpectTrueError("power(x, three)", -2, 2, [](Wide x) { return x * x * x; });
  ExpectTrueError("atan2(x, negate(three))", -9, 9, [](Wide x) { return atan2l(x, -3); });
  ExpectTrueError("divide(multiply(add(x, three), x), three)", 0, 1,
                  [](Wide x) { return (x + 3) * x / 3; });
}

TEST(PairsTest, PassOnTheErrorOfAnOperand) {
  ExpectTrueError("sine(divide(x, three))", 30, 40, [](Wide x) { return sinl(x / 3); });
  ExpectTrueError("exponential(divide(x, three))", 60, 61, [](Wide x) { return expl(x / 3); });
  ExpectTrueError("remainder(divide(x, three), three)", 91, 98,
                  [](Wide x) { return fmodl(x / 3, 3); });
  ExpectTrueError("maximum(abs(divide(x, three)), three)", -30, 30,
                  [](Wide x) { return fmaxl(fabsl(x / 3), 3); });
  // This undoes the division, so nothing is left but errors that the high parts do not show.
  ExpectTrueError("log(subtract(add(x, three), three))", 1e-9, 2e-9, logl);
}

TEST(PairsTest, KeepSpecialValues) {
  const std::vector<Wide> specials = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, 1e308, -1e308, 800};
  for (const std::string op :
       {"sqrt(x)", "rsqrt(x)", "exponential(x)", "exponential-minus-one(x)", "log(x)",
        "log-plus-one(x)", "tanh(x)", "logistic(x)", "sinh(x)", "atanh(x)", "sine(x)", "acos(x)",
        "atan(x)", "power(x, x)", "atan2(x, x)", "add(x, x)", "multiply(x, x)",
        "divide(one, multiply(x, one))", "divide(one, add(x, x))"}) {
    const Module module =
        ParseModule(absl::StrCat(
                        "ENTRY e { x = f64[9] parameter(0)  one = f64[9] broadcast(f64[] "
                        "constant(1))  y = ",
                        op, "  nan = compare(y, y), direction=NE  z = atan(select(nan, one, y)) }"))
            .value();
    Literal x(module.entry()->parameter(0)->shape());
    for (int i = 0; i < std::ssize(specials); ++i) x.SetNumber(i, specials[i]);
    EXPECT_LT(Diagnose(module, {x})->result_errors[0], 1e-15) << op;
  }
}

}  // namespace
}  // namespace hlojit
