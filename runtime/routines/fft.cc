// Stockham's autosorting FFT, with one line in each lane of a vector.
#include "hlojit/runtime/routines/fft.h"

#include <algorithm>
#include <utility>

namespace hlojit {
namespace {

template <typename V>
struct Complex {
  V re, im;

  Complex operator+(const Complex& y) const { return {re + y.re, im + y.im}; }
  Complex operator-(const Complex& y) const { return {re - y.re, im - y.im}; }
  template <typename T>
  Complex operator*(const Complex<T>& y) const {
    return {re * y.re - im * y.im, re * y.im + im * y.re};
  }
  Complex Conjugate() const { return {re, -im}; }
};

// GCC forgets the attribute of a dependent alias, unless it comes out of a class of its own.
template <typename T, int kCount>
struct VectorOf {
  using Type [[gnu::vector_size(kCount * sizeof(T))]] = T;
};

// Arrays of `Stored` are transformed in `T`.
template <typename Stored, typename T, int kLines>
class Transform {
  using Element = Complex<typename VectorOf<T, kLines>::Type>;
  using enum FftParams::Kind;

 public:
  explicit Transform(const StageEnvironment& environment)
      : p_(*static_cast<const FftParams*>(environment.params)),
        roots_(reinterpret_cast<const Complex<T>*>(&p_ + 1)),
        x_(static_cast<Element*>(environment.workspace)),
        y_(x_ + p_.size) {}

  void Run(void* const* buffers, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += kLines) {
      int64_t rows[kLines];  // Spare lanes repeat the last row.
      for (int lane = 0; lane < kLines; ++lane) rows[lane] = std::min(row + lane, end - 1);
      Load(static_cast<const Stored*>(buffers[0]), rows);
      p_.size == p_.length ? Forward() : Bluestein();
      Store(static_cast<Stored*>(buffers[1]), rows);
    }
  }

 private:
  // Each pass splits `stride` interleaved transforms into `radix` times as many shorter ones.
  void Forward() {
    for (int64_t stride = 1, radix = 0; stride < p_.size; stride *= radix) {
      const int64_t left = p_.size / stride;
      radix = left % 4 == 0 ? 4 : 2;
      while (left % radix != 0) ++radix;
      radix == 4 ? PassOfFour(stride) : Pass(stride, radix);
      std::swap(x_, y_);
    }
  }

  void PassOfFour(int64_t stride) const {
    const int64_t part = p_.size / 4;
    for (int64_t first = 0; first < part; first += stride) {
      const Complex<T> w1 = roots_[first], w2 = roots_[2 * first], w3 = roots_[3 * first];
      const Element* x = x_ + first;
      Element* y = y_ + 4 * first;
      for (int64_t i = 0; i < stride; ++i) {
        const Element even_sum = x[i] + x[i + 2 * part];
        const Element even_gap = x[i] - x[i + 2 * part];
        const Element odd_sum = x[i + part] + x[i + 3 * part];
        const Element odd_gap = x[i + part] - x[i + 3 * part];
        const Element turned{odd_gap.im, -odd_gap.re};
        y[i] = even_sum + odd_sum;
        y[i + stride] = (even_gap + turned) * w1;
        y[i + 2 * stride] = (even_sum - odd_sum) * w2;
        y[i + 3 * stride] = (even_gap - turned) * w3;
      }
    }
  }

  // Results j and radix - j share their products, since their roots are conjugates.
  void Pass(int64_t stride, int64_t radix) const {
    const int64_t part = p_.size / radix;
    for (int64_t first = 0; first < part; first += stride) {
      for (int64_t i = 0; i < stride; ++i) {
        const Element* x = x_ + first + i;
        Element* y = y_ + radix * first + i;
        Element total = x[0];
        for (int64_t k = 1; k < radix; ++k) total = total + x[k * part];
        y[0] = total;
        if (radix == 2) y[stride] = (x[0] - x[part]) * roots_[first];
        for (int64_t j = 1; 2 * j < radix; ++j) {
          Element cosines = x[0];
          Element sines{};
          for (int64_t k = 1, root = j; 2 * k < radix;
               ++k, root += root + j < radix ? j : j - radix) {
            const Element sum = x[k * part] + x[(radix - k) * part];
            const Element gap = x[k * part] - x[(radix - k) * part];
            const Complex<T> w = roots_[root * part];
            cosines = cosines + Element{sum.re * w.re, sum.im * w.re};
            sines = sines + Element{-gap.im * w.im, gap.re * w.im};
          }
          y[j * stride] = (cosines + sines) * roots_[j * first];
          y[(radix - j) * stride] = (cosines - sines) * roots_[(radix - j) * first];
        }
      }
    }
  }

  // Since jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution with the chirp
  // exp(i pi j^2 / n), and a convolution can be padded to a power of two.
  void Bluestein() {
    const Complex<T>* chirp = roots_ + p_.size;
    const Complex<T>* filter = chirp + p_.length;
    for (int64_t j = 0; j < p_.length; ++j) x_[j] = x_[j] * chirp[j];
    std::fill(x_ + p_.length, x_ + p_.size, Element{});
    Forward();
    for (int64_t k = 0; k < p_.size; ++k) x_[k] = (x_[k] * filter[k]).Conjugate();
    Forward();
    for (int64_t k = 0; k < p_.length; ++k) x_[k] = x_[k].Conjugate() * chirp[k];
  }

  // Where each lane's line begins, in floats, in an array of lines of `count` elements.
  void FindLines(const int64_t* rows, int64_t count, int64_t floats, int64_t* starts) const {
    for (int lane = 0; lane < kLines; ++lane) {
      starts[lane] = (rows[lane] / p_.inner * count * p_.inner + rows[lane] % p_.inner) * floats;
    }
  }

  // An inverse transform is a forward one between two conjugations, which Load and Store apply.
  bool IsInverse() const { return p_.kind == kInverse || p_.kind == kToReal; }

  void Load(const Stored* array, const int64_t* rows) const {
    const int64_t count = p_.kind == kToReal ? p_.length / 2 + 1 : p_.length;
    const int64_t floats = p_.kind == kFromReal ? 1 : 2;
    int64_t starts[kLines];
    FindLines(rows, count, floats, starts);
    for (int64_t i = 0; i < count; ++i, array += p_.inner * floats) {
      Element element{};
      for (int lane = 0; lane < kLines; ++lane) {
        element.re[lane] = array[starts[lane]];
        if (floats == 2) element.im[lane] = array[starts[lane] + 1];
      }
      x_[i] = IsInverse() ? element.Conjugate() : element;
    }
    for (int64_t i = count; i < p_.length; ++i) x_[i] = x_[p_.length - i].Conjugate();
  }

  void Store(Stored* array, const int64_t* rows) const {
    const int64_t count = p_.kind == kFromReal ? p_.length / 2 + 1 : p_.length;
    const int64_t floats = p_.kind == kToReal ? 1 : 2;
    const auto length = static_cast<T>(p_.length);
    int64_t starts[kLines];
    FindLines(rows, count, floats, starts);
    for (int64_t i = 0; i < count; ++i, array += p_.inner * floats) {
      const Element element = IsInverse() ? Element{x_[i].re / length, -x_[i].im / length} : x_[i];
      for (int lane = 0; lane < kLines; ++lane) {
        array[starts[lane]] = static_cast<Stored>(element.re[lane]);
        if (floats == 2) array[starts[lane] + 1] = static_cast<Stored>(element.im[lane]);
      }
    }
  }

  const FftParams& p_;
  const Complex<T>* roots_;
  Element* x_;  // The lines, between passes.
  Element* y_;
};

template <typename Stored, typename T>
void Run(void* const* buffers, int64_t begin, int64_t end, const StageEnvironment& environment) {
  if (static_cast<const FftParams*>(environment.params)->lines == 1) {
    Transform<Stored, T, 1>(environment).Run(buffers, begin, end);
  } else {
    Transform<Stored, T, kFftVectorBytes / sizeof(T)>(environment).Run(buffers, begin, end);
  }
}

}  // namespace

void hlojit_fft(void* const* buffers, int64_t begin, int64_t end,
                const StageEnvironment* environment) {
  const auto& params = *static_cast<const FftParams*>(environment->params);
  const auto run = params.component_bytes == sizeof(double) ? Run<double, double>
                   : params.working_bytes == sizeof(double) ? Run<float, double>
                                                            : Run<float, float>;
  run(buffers, begin, end, *environment);
}

}  // namespace hlojit
