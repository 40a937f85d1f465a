// Builds one call of the FFT routine: its steps, their tables, and how its lines divide into rows.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlojit/runtime/plans/routine_plan.h"
#include "hlojit/runtime/routines/fft.h"

namespace hlojit {

// exp(-2 pi i k / n) for many k below n, each as a product of two from short tables.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(int64_t n);

  std::complex<double> operator()(int64_t k) const {
    return coarse_[k >> shift_] * fine_[k & ((1 << shift_) - 1)];
  }

 private:
  int shift_;
  std::vector<std::complex<double>> coarse_, fine_;
};

// A transform along the middle axis of an array [outer, length, inner].
struct FftAxis {
  FftType type;
  int component_bytes;
  int vector_bytes;
  int64_t outer, length, inner;

  int64_t lanes() const { return vector_bytes / component_bytes; }
};

// Steps run in the order that they are added. FftStep says what each does.
class FftCall {
 public:
  using Table = absl::FunctionRef<std::complex<double>(int64_t element, int64_t part)>;

  // Reads `parts` lines of `count` elements from each signal.
  FftCall(const FftAxis& axis, int64_t parts, const FftLayout& source, int64_t count);

  FftParams& params() { return params_; }

  void Transform(int64_t size, FftStep::Kind kind = FftStep::Kind::kTransform);
  void Multiply(FftStep::Kind kind, int64_t count, Table table);
  // Element i of part p times exp(-2 pi i / (count * parts)) to the power i * p.
  void Twiddle(int64_t count);
  void HalveUnpaired(int64_t length);
  void MixReals(FftStep::Kind kind, int64_t pairs);
  void WriteTo(const FftLayout& destination, int64_t count);

  // Its buffers are operand 0 and result 0.
  RoutineCall Finish(const MachineModel& machine) &&;

 private:
  void Add(FftStep::Kind kind, int64_t count, int64_t rows, int64_t columns, Table table);

  FftAxis axis_;
  FftParams params_;
  std::string bytes_;  // Room for the parameters, and then the tables.
  int step_count_ = 0;
  double butterflies_ = 0;  // For each line: its work, in that of one element of a small butterfly.
};

}  // namespace hlojit
