#include "hlojit/runtime/routines/lapack.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <type_traits>

#include "hlojit/runtime/routines/blas_threads.h"

namespace hlojit {
namespace {

void* Library() {
  static void* const kHandle = dlopen("liblapack.so.3", RTLD_NOW | RTLD_LOCAL);
  return kHandle;
}

// Null if the library, or the routine, is missing.
void* FindDriver(const LapackParams& params) {
  static constexpr const char* kNames[] = {"potrf", "getrf", "trsm", "geqrf", "orgqr",
                                           "gesdd", "syevd", "geev", "gtsv"};
  const char* name = kNames[static_cast<int>(params.driver)];
  if (params.type == 'c' || params.type == 'z') {
    if (params.driver == LapackDriver::kOrgqr) name = "ungqr";
    if (params.driver == LapackDriver::kSyevd) name = "heevd";
  }
  char symbol[16];
  std::snprintf(symbol, sizeof(symbol), "%c%s_", params.type, name);
  return Library() != nullptr ? dlsym(Library(), symbol) : nullptr;
}

template <typename T>
const void* ByReference(const T& value) {
  if constexpr (std::is_pointer_v<T>) {
    return value;
  } else {
    return &value;
  }
}

// Solves one batch item, whose column-major arrays are in the workspace.
template <typename T>
class Item {
 public:
  Item(const LapackParams& params, void* driver, std::byte* workspace)
      : p_(params), driver_(driver), workspace_(workspace) {}

  void Solve() const {
    const auto& [first, second, third, fourth] = p_.options;
    const int lwork = p_.work.rows;
    switch (p_.driver) {
      case LapackDriver::kPotrf:
        return Call(first, p_.n, Buffer(0), Stride(0), Info());
      case LapackDriver::kGetrf:
        return Call(p_.m, p_.n, Buffer(0), Stride(0), Buffer(2), Info());
      case LapackDriver::kTrsm:
        return Call(first, second, third, fourth, p_.m, p_.n, T{1}, Buffer(0), Stride(0), Buffer(1),
                    Stride(1));
      case LapackDriver::kGeqrf:
        return Call(p_.m, p_.n, Buffer(0), Stride(0), Buffer(2), At(p_.work), lwork,
                    At(p_.int_work));
      case LapackDriver::kOrgqr:
        return Call(p_.m, p_.n, p_.k, Buffer(0), Stride(0), Buffer(1), At(p_.work), lwork,
                    At(p_.int_work));
      case LapackDriver::kGesdd:
        return InputIsFinite('A') ? SingularValues(first) : Fail();
      case LapackDriver::kSyevd:
        return InputIsFinite(second) ? SymmetricEigenvalues(first, second) : Fail();
      case LapackDriver::kGeev:
        return InputIsFinite('A') ? Eigenvalues(first, second) : Fail();
      case LapackDriver::kGtsv:
        // JAX pads the subdiagonal in front.
        return Call(p_.n, p_.k, Buffer(0) + 1, Buffer(1), Buffer(2), Buffer(3), Stride(3), Info());
    }
  }

 private:
  using Real = decltype(std::real(T{}));
  static constexpr bool kIsComplex = !std::is_same_v<T, Real>;

  template <typename U = T>
  U* At(const LapackArray& array) const {
    return reinterpret_cast<U*>(workspace_ + array.offset);
  }
  template <typename U = T>
  U* Buffer(int i) const {
    return At<U>(p_.buffers[i]);
  }
  int Stride(int i) const { return std::max<int>(p_.buffers[i].rows, 1); }
  int* Info() const { return Buffer<int>(p_.buffer_count - 1); }

  // Fortran takes everything by reference, and then the length of each string. Lengths beyond
  // those that a routine expects do no harm.
  template <typename... Arguments>
  void Call(const Arguments&... arguments) const {
    using Function = void(decltype(ByReference(arguments))..., size_t, size_t, size_t, size_t);
    reinterpret_cast<Function*>(driver_)(ByReference(arguments)..., 1, 1, 1, 1);
  }

  // `part` is 'L' or 'U' for a triangle, or 'A' for all.
  bool InputIsFinite(char part) const {
    const int64_t rows = p_.buffers[0].rows;
    for (int64_t column = 0; column < p_.buffers[0].columns; ++column) {
      const int64_t end = part == 'U' ? column + 1 : rows;
      for (int64_t row = part == 'L' ? column : 0; row < end; ++row) {
        const T value = Buffer(0)[column * rows + row];
        if (!std::isfinite(std::real(value)) || !std::isfinite(std::imag(value))) return false;
      }
    }
    return true;
  }

  void Fail() const {
    for (int i = p_.operand_count; i + 1 < p_.buffer_count; ++i) {
      const LapackArray& array = p_.buffers[i];
      const int64_t count = array.rows * array.columns * array.element_bytes / sizeof(Real);
      std::fill_n(At<Real>(array), count, NAN);
    }
    *Info() = -4;  // What gesdd and geev themselves say of such a matrix.
  }

  void SingularValues(char job) const {
    const auto call = [&](auto... work) {
      Call(job, p_.m, p_.n, Buffer(0), Stride(0), Buffer(2), Buffer(3), Stride(3), Buffer(4),
           Stride(4), At(p_.work), static_cast<int>(p_.work.rows), work..., Info());
    };
    kIsComplex ? call(At(p_.real_work), At(p_.int_work)) : call(At(p_.int_work));
  }

  void SymmetricEigenvalues(char job, char triangle) const {
    const auto call = [&](auto... real_work) {
      Call(job, triangle, p_.n, Buffer(0), Stride(0), Buffer(2), At(p_.work),
           static_cast<int>(p_.work.rows), real_work..., At(p_.int_work),
           static_cast<int>(p_.int_work.rows), Info());
    };
    kIsComplex ? call(At(p_.real_work), static_cast<int>(p_.real_work.rows)) : call();
  }

  void Eigenvalues(char left, char right) const {
    const int lwork = p_.work.rows;
    const int stride = Stride(0);
    if constexpr (kIsComplex) {
      Call(left, right, p_.n, Buffer(0), stride, Buffer(1), Buffer(2), stride, Buffer(3), stride,
           At(p_.work), lwork, At(p_.real_work), Info());
    } else {
      Real* packed_left = At(p_.real_work);
      Real* packed_right = packed_left + int64_t{p_.n} * p_.n;
      Call(left, right, p_.n, Buffer(0), stride, Buffer(1), Buffer(2), packed_left, stride,
           packed_right, stride, At(p_.work), lwork, Info());
      if (*Info() != 0) return;
      if (left == 'V') UnpackEigenvectors(packed_left, Buffer<std::complex<Real>>(3));
      if (right == 'V') UnpackEigenvectors(packed_right, Buffer<std::complex<Real>>(4));
    }
  }

  // Real geev stores a conjugate pair of vectors as a column of real and one of imaginary parts.
  void UnpackEigenvectors(const Real* packed, std::complex<Real>* vectors) const {
    const int64_t n = p_.n;
    for (int64_t column = 0; column < n; ++column) {
      const Real imaginary_part = Buffer<Real>(2)[column];
      for (int64_t i = column * n; i < (column + 1) * n; ++i) {
        if (imaginary_part > 0) {
          vectors[i] = {packed[i], packed[i + n]};
        } else if (imaginary_part < 0) {
          vectors[i] = std::conj(vectors[i - n]);
        } else {
          vectors[i] = packed[i];
        }
      }
    }
  }

  const LapackParams& p_;
  void* driver_;
  std::byte* workspace_;
};

template <int kBytes>
void TransposeElements(const std::byte* from, int64_t rows, int64_t columns, std::byte* to) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(to + (column * rows + row) * kBytes, from + (row * columns + column) * kBytes,
                  kBytes);
    }
  }
}

void Transpose(const std::byte* from, int64_t rows, int64_t columns, int64_t element_bytes,
               std::byte* to) {
  if (element_bytes == 4) return TransposeElements<4>(from, rows, columns, to);
  if (element_bytes == 8) return TransposeElements<8>(from, rows, columns, to);
  TransposeElements<16>(from, rows, columns, to);
}

void Solve(const LapackParams& params, void* driver, std::byte* workspace) {
  switch (params.type) {
    case 's':
      return Item<float>(params, driver, workspace).Solve();
    case 'd':
      return Item<double>(params, driver, workspace).Solve();
    case 'c':
      return Item<std::complex<float>>(params, driver, workspace).Solve();
    default:
      return Item<std::complex<double>>(params, driver, workspace).Solve();
  }
}

}  // namespace

const char* LoadLapack() {
  if (Library() != nullptr) return nullptr;
  return "cannot load liblapack.so.3; install LAPACK (Debian's liblapack3)";
}

void hlojit_lapack(void* const* buffers, int64_t begin, int64_t end,
                   const StageEnvironment* environment) {
  const auto& params = *static_cast<const LapackParams*>(environment->params);
  auto* workspace = static_cast<std::byte*>(environment->workspace);
  void* driver = FindDriver(params);
  if (driver == nullptr) {
    const char* failure = LoadLapack();
    environment->context->failure = failure != nullptr ? failure : "LAPACK lacks a routine";
    return;
  }
  const SerialBlas serial(Library());
  for (int64_t item = begin; item < end; ++item) {
    const auto address = [&](int i) {
      const LapackArray& array = params.buffers[i];
      return static_cast<std::byte*>(buffers[i]) +
             item * array.rows * array.columns * array.element_bytes;
    };
    // Results that the options leave out are zero. The work arrays come last.
    std::memset(workspace, 0, params.work.offset);
    for (int i = 0; i < params.operand_count; ++i) {
      const auto& [rows, columns, element_bytes, offset] = params.buffers[i];
      Transpose(address(i), rows, columns, element_bytes, workspace + offset);
    }
    Solve(params, driver, workspace);
    for (int i = params.operand_count; i < params.buffer_count; ++i) {
      const auto& [rows, columns, element_bytes, offset] = params.buffers[i];
      Transpose(workspace + offset, columns, rows, element_bytes, address(i));
    }
  }
}

}  // namespace hlojit
