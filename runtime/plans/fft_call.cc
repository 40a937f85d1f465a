#include "hlojit/runtime/plans/fft_call.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numbers>
#include <numeric>
#include <utility>

#include "hlojit/runtime/plans/params.h"

namespace hlojit {
namespace {

using Complex = std::complex<double>;
using enum FftStep::Kind;

// Going over a line once more, with its share of reading and writing it, for each element.
constexpr double kButterfliesPerStep = 8;

// exp(-2 pi i k / n). Quarter turns are taken out as integers, so that they are exact.
Complex Root(int64_t k, int64_t n) {
  const int64_t quarters = (4 * k + n / 2) / n;
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(quarters * n - 4 * k) / static_cast<double>(n);
  Complex root = std::polar(1.0, angle);
  for (int64_t turn = 0; turn < quarters % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

}  // namespace

RootsOfUnity::RootsOfUnity(int64_t n) : shift_(std::bit_width<uint64_t>(n) / 2) {
  for (int64_t k = 0; k < n; k += 1 << shift_) coarse_.push_back(Root(k, n));
  for (int64_t k = 0; k < 1 << shift_; ++k) fine_.push_back(Root(k, n));
}

FftCall::FftCall(const FftAxis& axis, int64_t parts, const FftLayout& source, int64_t count)
    : axis_(axis),
      params_{.component_bytes = axis.component_bytes,
              .vector_bytes = axis.vector_bytes,
              .parts = parts,
              .inner = axis.inner,
              .capacity = count,
              .source = source,
              .source_count = count,
              .multiplier = 1,
              .divisor = 1},
      bytes_(sizeof(FftParams), '\0') {}

void FftCall::Transform(int64_t size, FftStep::Kind kind) {
  Add(kind, size, size, 1, [&](int64_t k, int64_t) { return Root(k, size); });
  for (int64_t left = size, factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) butterflies_ += size * (factor + 1) / 3.0;
  }
}

void FftCall::Multiply(FftStep::Kind kind, int64_t count, Table table) {
  Add(kind, count, count, params_.parts, table);
}

void FftCall::Twiddle(int64_t count) {
  const int64_t size = count * params_.parts;
  const RootsOfUnity roots(size);
  const int64_t rows = kFineTwiddles + (count - 1) / kFineTwiddles + 1;
  params_.capacity = std::max(params_.capacity, rows);
  Add(kTwiddle, count, rows, params_.parts, [&](int64_t row, int64_t part) {
    return roots((row < kFineTwiddles ? row : (row - kFineTwiddles) * kFineTwiddles) * part % size);
  });
}

void FftCall::HalveUnpaired(int64_t length) {
  params_.steps[step_count_++] = {kHalveUnpaired, length};
}

void FftCall::MixReals(FftStep::Kind kind, int64_t pairs) {
  params_.capacity = std::max(params_.capacity, pairs + 1);
  Add(kind, pairs, pairs / 2 + 1, 1,
      [&](int64_t k, int64_t) { return Root(k, 2 * pairs) * Complex(0, -1); });
}

void FftCall::WriteTo(const FftLayout& destination, int64_t count) {
  params_.destination = destination;
  params_.destination_count = count;
}

RoutineCall FftCall::Finish(const MachineModel& machine) && {
  const int64_t lanes = axis_.lanes();
  const int64_t lines_per_signal = params_.parts * params_.inner;
  const int64_t lines = axis_.outer * lines_per_signal;
  // Rows of whole signals let the stages before and after share the kernel.
  const auto grain_for = [&](int64_t n) { return n >= 4 * lanes ? 1 : lanes / std::gcd(lanes, n); };
  const bool is_row_local =
      lines_per_signal == 1 || axis_.outer >= machine.many_blocks * grain_for(lines_per_signal);
  params_.lines_per_row = is_row_local ? lines_per_signal : 1;
  const int64_t grain = grain_for(params_.lines_per_row);
  const double nanoseconds = machine.fft_butterfly_nanoseconds * butterflies_ * lines / lanes;
  bytes_.replace(0, sizeof params_, ParamBytes(params_));
  using enum RoutineBuffer::Kind;
  return {.symbol = "hlojit_fft",
          .function = hlojit_fft,
          .params = std::move(bytes_),
          .buffers = {{kOperand, 0, false, is_row_local}, {kResult, 0, true, is_row_local}},
          .split = {lines / params_.lines_per_row, grain, grain, nanoseconds},
          .workspace_bytes = params_.workspace_bytes()};
}

void FftCall::Add(FftStep::Kind kind, int64_t count, int64_t rows, int64_t columns, Table table) {
  const int64_t entry_bytes = 2 * params_.component_bytes;
  const int64_t first = std::ssize(bytes_);
  params_.steps[step_count_++] = {kind, count, first};
  params_.capacity = std::max(params_.capacity, count);
  butterflies_ += kButterfliesPerStep * count;
  bytes_.resize(first + rows * columns * entry_bytes);
  char* entry = &bytes_[first];
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t part = 0; part < columns; ++part, entry += entry_bytes) {
      const Complex wide = table(i, part);
      const std::complex<float> narrow(wide);
      if (entry_bytes == sizeof wide) {
        std::memcpy(entry, &wide, sizeof wide);
      } else {
        std::memcpy(entry, &narrow, sizeof narrow);
      }
    }
  }
}

}  // namespace hlojit
