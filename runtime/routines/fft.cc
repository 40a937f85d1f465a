#include "hlojit/runtime/routines/fft.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <new>
#include <numbers>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace hlojit {
namespace {

// Lines are transformed in f64 whatever their type: Eigen's butterflies are scalar, so it costs
// little, and Bluestein's three transforms then lose nothing of f32.
using Complex = std::complex<double>;
using Line = std::vector<Complex>;

// Eigen spends p steps for each element on a prime factor p; past this, Bluestein is faster.
constexpr int64_t kLargestDirectFactor = 31;

bool HasLargePrimeFactor(int64_t n) {
  for (int64_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n > 1;
}

// The forward transform of one length.
class Transform {
 public:
  explicit Transform(int64_t length) : length_(length) {
    if (HasLargePrimeFactor(length)) PrepareChirp();
  }

  void Apply(const Line& in, Line& out) {
    if (length_ == 1) {
      out = in;  // Eigen cannot factor 1.
    } else if (chirp_.empty()) {
      Direct(in, out);
    } else {
      Bluestein(in, out);
    }
  }

 private:
  void Direct(const Line& in, Line& out) { eigen_.fwd(out.data(), in.data(), in.size()); }

  // Since jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution with the chirp
  // exp(i pi j^2 / n), and a convolution can be padded to a power of two.
  void PrepareChirp() {
    const size_t size = std::bit_ceil<size_t>(2 * length_ - 1);
    for (Line* line : {&filter_, &padded_, &spectrum_}) line->resize(size);
    for (int64_t j = 0; j < length_; ++j) {
      // Reduced as an integer, which keeps the angle accurate.
      const double angle = std::numbers::pi * (j * j % (2 * length_)) / length_;
      chirp_.push_back(std::polar(1.0, -angle));
      padded_[j] = padded_[(size - j) % size] = std::conj(chirp_[j]) / static_cast<double>(size);
    }
    Direct(padded_, filter_);
  }

  void Bluestein(const Line& in, Line& out) {
    for (int64_t j = 0; j < length_; ++j) padded_[j] = in[j] * chirp_[j];
    std::fill(padded_.begin() + length_, padded_.end(), 0);
    Direct(padded_, spectrum_);
    for (size_t k = 0; k < spectrum_.size(); ++k) {
      spectrum_[k] = std::conj(spectrum_[k] * filter_[k]);
    }
    Direct(spectrum_, padded_);
    for (int64_t k = 0; k < length_; ++k) out[k] = std::conj(padded_[k]) * chirp_[k];
  }

  int64_t length_;
  Eigen::FFT<double> eigen_;
  Line chirp_, filter_, padded_, spectrum_;
};

// Row `row` of an array [outer, length, inner].
template <typename T>
class Strided {
 public:
  Strided(void* array, int64_t row, int64_t length, int64_t inner)
      : first_(static_cast<T*>(array) + row / inner * length * inner + row % inner),
        stride_(inner) {}
  T& operator[](int64_t i) const { return first_[i * stride_]; }

 private:
  T* first_;
  int64_t stride_;
};

// An inverse transform is a forward one between two conjugations, which Load and Store apply.
template <typename T>
void Load(const FftParams& params, void* array, int64_t row, Line& line) {
  using enum FftParams::Kind;
  const int64_t n = params.length;
  if (params.kind == kFromReal) {
    const Strided<T> in(array, row, n, params.inner);
    for (int64_t i = 0; i < n; ++i) line[i] = in[i];
    return;
  }
  const int64_t stored = params.kind == kToReal ? n / 2 + 1 : n;
  const Strided<std::complex<T>> in(array, row, stored, params.inner);
  for (int64_t i = 0; i < stored; ++i) line[i] = params.kind == kForward ? in[i] : std::conj(in[i]);
  for (int64_t i = stored; i < n; ++i) line[i] = std::conj(line[n - i]);
}

template <typename T>
void Store(const FftParams& params, const Line& line, void* array, int64_t row) {
  using enum FftParams::Kind;
  const int64_t n = params.length;
  if (params.kind == kToReal) {
    const Strided<T> out(array, row, n, params.inner);
    for (int64_t i = 0; i < n; ++i) out[i] = line[i].real() / n;
    return;
  }
  const int64_t stored = params.kind == kFromReal ? n / 2 + 1 : n;
  const Strided<std::complex<T>> out(array, row, stored, params.inner);
  for (int64_t i = 0; i < stored; ++i) {
    out[i] = params.kind == kInverse ? std::conj(line[i]) / static_cast<double>(n) : line[i];
  }
}

template <typename T>
void TransformRows(const FftParams& params, void* const* buffers, int64_t begin, int64_t end) {
  Transform transform(params.length);
  Line in(params.length);
  Line out(params.length);
  for (int64_t row = begin; row < end; ++row) {
    Load<T>(params, buffers[0], row, in);
    transform.Apply(in, out);
    Store<T>(params, out, buffers[1], row);
  }
}

}  // namespace

void hlojit_fft(void* const* buffers, int64_t begin, int64_t end,
                const StageEnvironment* environment) {
  const auto& params = *static_cast<const FftParams*>(environment->params);
  const auto run =
      params.component_bytes == sizeof(float) ? TransformRows<float> : TransformRows<double>;
  try {
    run(params, buffers, begin, end);
  } catch (const std::bad_alloc&) {
    environment->context->failure = "out of memory for the tables of an fft";
  }
}

}  // namespace hlojit
