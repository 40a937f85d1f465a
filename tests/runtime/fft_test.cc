// Every way to plan an FFT, on every vector unit that this processor has, against the definition.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "hlojit/hlo/builder.h"
#include "hlojit/runtime/external_ops.h"

namespace hlojit {
namespace {

using enum ElementType;
using Complex = std::complex<double>;

Complex At(const Literal& x, int64_t i) {
  return IsComplex(x.shape().type()) ? Complex(x.Number(2 * i), x.Number(2 * i + 1))
                                     : Complex(x.Number(i));
}

Literal Random(const Shape& shape) {
  std::mt19937 generator(shape.element_count());
  Literal x(shape);
  for (int64_t i = 0; i < shape.element_count() * (IsComplex(shape.type()) ? 2 : 1); ++i) {
    x.SetNumber(i, std::uniform_real_distribution<>(-1, 1)(generator));
  }
  return x;
}

Literal Fft(const Literal& x, const FftAttrs& attrs, VectorUnit unit) {
  Module module;
  Builder b(*module.AddComputation("f"));
  const Instruction& fft = *b.Op(Opcode::kFft, {b.Parameter(x.shape())}, attrs);
  return RunPlan(PlanRoutine(fft, unit).value(), {x}, fft.shape()).value();
}

// One element of the transform of one matrix in a batch.
Complex ByDefinition(const Literal& x, int64_t batch, int64_t row, int64_t column) {
  const int64_t rows = x.shape().dim(1), columns = x.shape().dim(2);
  std::complex<long double> sum;
  for (int64_t i = 0; i < rows * columns; ++i) {
    const double turns = static_cast<double>(row * (i / columns) % rows) / rows +
                         static_cast<double>(column * (i % columns) % columns) / columns;
    sum += At(x, batch * rows * columns + i) * std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return Complex(sum);
}

void ExpectTransformAndInverse(const Literal& x, VectorUnit unit) {
  using enum FftType;
  const ElementType type = x.shape().type();
  const int64_t rows = x.shape().dim(1), columns = x.shape().dim(2);
  const DimVector lengths = rows == 1 ? DimVector{columns} : DimVector{rows, columns};
  const double tolerance = ComponentType(type) == kF32 ? 2e-6 : 1e-14;
  const Literal spectrum = Fft(x, {IsComplex(type) ? kFft : kRfft, lengths}, unit);
  const int64_t count = spectrum.shape().element_count(), kept = spectrum.shape().dim(2);
  // The inverse, which has to get every element right, makes up for those that this skips.
  const int64_t step = count * rows * columns / 100'000 | 1;
  for (int64_t k = count - 1; k >= 0; k -= step) {
    const Complex expected = ByDefinition(x, k / kept / rows, k / kept % rows, k % kept);
    ASSERT_LT(std::abs(At(spectrum, k) - expected), tolerance * std::sqrt(rows * columns)) << k;
  }
  const Literal back = Fft(spectrum, {IsComplex(type) ? kIfft : kIrfft, lengths}, unit);
  for (int64_t i = 0; i < x.shape().element_count(); ++i) {
    ASSERT_LT(std::abs(At(back, i) - At(x, i)), tolerance) << i;
  }
}

TEST(FftTest, MatchesTheDefinitionAndInverts) {
  const DimVector shapes[] = {// Each radix, on lines that are tiny, dense or side by side.
                              {1, 1, 1},
                              {35, 1, 2},
                              {3, 4, 6},
                              {2, 9, 31},
                              {1, 74, 2},
                              {3, 48, 35},
                              {17, 1, 210},
                              {20, 1, 1024},
                              {18, 1, 11 * 13},
                              {9, 1, 3 * 283},
                              // Bluestein's algorithm on whole signals.
                              {33, 1, 173},
                              {17, 1, 2 * 211},
                              {1, 179, 40},
                              // Signals that are split, without it and with it.
                              {1, 1, 512},
                              {3, 1, 9000},
                              {1, 1, 37 * 41},
                              {2, 300, 3},
                              {1, 1, 211},
                              {2, 1, 2 * 2053},
                              {1, 401, 2}};
  for (const DimVector& dims : shapes) {
    for (ElementType type : {kF32, kF64, kC64, kC128}) {
      const Literal x = Random(Shape(type, dims));
      for (VectorUnit unit : {VectorUnit::kBaseline, VectorUnit::kAvx2, VectorUnit::kAvx512}) {
        if (unit > HostVectorUnit()) break;
        SCOPED_TRACE(testing::Message() << x.shape().ToString() << " in " << VectorBytes(unit));
        ExpectTransformAndInverse(x, unit);
      }
    }
  }
}

TEST(FftTest, KeepsANanToItsOwnLine) {
  Literal x = Random(Shape(kF32, {20, 9}));
  x.SetNumber(0, NAN);
  const Literal spectrum = Fft(x, {FftType::kRfft, {9}}, HostVectorUnit());
  for (int64_t i = 0; i < 20 * 5; ++i) EXPECT_EQ(std::isnan(std::abs(At(spectrum, i))), i < 5) << i;
}

}  // namespace
}  // namespace hlojit
