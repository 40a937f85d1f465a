#include "hlojit/runtime/plans/fft_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/fft.h"

namespace hlojit {
namespace {

using Table = std::vector<std::complex<double>>;

// The tables and the workspace of a longer transform would take tens of gigabytes.
constexpr int64_t kMaxFftLength = int64_t{1} << 28;

bool HasLargePrimeFactor(int64_t n) {
  for (int64_t factor = 2; factor <= kSumBlocks.largest_direct_fft_factor; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n > 1;
}

// exp(-2 pi i k / n). Quarter turns are taken out as integers, so that they are exact.
std::complex<double> Root(int64_t k, int64_t n) {
  const int64_t quarters = (4 * k + n / 2) / n;
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(quarters * n - 4 * k) / static_cast<double>(n);
  std::complex<double> root = std::polar(1.0, angle);
  for (int64_t turn = 0; turn < quarters % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

template <typename T>
void AppendAs(const Table& table, std::string& bytes) {
  const std::vector<std::complex<T>> converted(table.begin(), table.end());
  bytes.append(reinterpret_cast<const char*>(converted.data()),
               converted.size() * sizeof converted[0]);
}

std::string WithTables(const FftParams& params);

Table Spectrum(Table line) {
  const int64_t size = std::ssize(line);
  const FftParams params{
      FftParams::Kind::kForward, sizeof(double), sizeof(double), 1, size, 1, size};
  const std::string bytes = WithTables(params);
  Table workspace(2 * size);
  void* const buffers[] = {line.data(), line.data()};
  const StageEnvironment environment{bytes.data(), workspace.data()};
  hlojit_fft(buffers, 0, 1, &environment);
  return line;
}

std::string WithTables(const FftParams& params) {
  Table table;
  for (int64_t k = 0; k < params.size; ++k) table.push_back(Root(k, params.size));
  if (params.size > params.length) {
    Table filter(params.size);
    for (int64_t j = 0; j < params.length; ++j) {
      table.push_back(Root(j * j % (2 * params.length), 2 * params.length));
      filter[j] = filter[(params.size - j) % params.size] =
          std::conj(table.back()) / static_cast<double>(params.size);
    }
    for (const std::complex<double>& value : Spectrum(std::move(filter))) table.push_back(value);
  }
  std::string bytes = ParamBytes(params);
  (params.working_bytes == sizeof(float) ? AppendAs<float> : AppendAs<double>)(table, bytes);
  return bytes;
}

FftParams::Kind KindAlong(FftType type, bool is_last_axis) {
  using enum FftParams::Kind;
  if (type == FftType::kRfft && is_last_axis) return kFromReal;
  if (type == FftType::kIrfft && is_last_axis) return kToReal;
  return type == FftType::kFft || type == FftType::kRfft ? kForward : kInverse;
}

RoutineCall TransformAxis(FftType type, const Shape& spectrum, int64_t axis, int64_t length,
                          const MachineModel& machine) {
  const int64_t rows = spectrum.element_count() / spectrum.dim(axis);
  const int component_bytes = ByteWidth(ComponentType(spectrum.type()));
  // Bluestein's algorithm works in f64, so that its three transforms lose nothing of f32.
  const bool is_padded = HasLargePrimeFactor(length);
  const int working_bytes = is_padded ? static_cast<int>(sizeof(double)) : component_bytes;
  const int lanes = kFftVectorBytes / working_bytes;
  const FftParams params{
      .kind = KindAlong(type, axis == spectrum.rank() - 1),
      .component_bytes = component_bytes,
      .working_bytes = working_bytes,
      .lines = rows >= lanes ? lanes : 1,
      .length = length,
      .inner = RowMajorStrides(spectrum.dims())[axis],
      .size = is_padded ? static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1)) : length};
  const double butterflies = std::log2(params.size + 1) * params.size * rows * (is_padded ? 4 : 1);
  using enum RoutineBuffer::Kind;
  const bool is_row_local = params.inner == 1;
  return {
      .symbol = "hlojit_fft",
      .function = hlojit_fft,
      .params = WithTables(params),
      .buffers = {{kOperand, 0, false, is_row_local}, {kResult, 0, true, is_row_local}},
      .split = {rows, params.lines, params.lines, machine.fft_butterfly_nanoseconds * butterflies},
      .workspace_bytes = params.workspace_bytes()};
}

}  // namespace

absl::StatusOr<RoutinePlan> PlanFft(const Instruction& fft, const MachineModel& machine) {
  const auto& [type, lengths] = fft.attrs<FftAttrs>();
  const Shape& spectrum = type == FftType::kIrfft ? fft.operand(0)->shape() : fft.shape();
  RoutinePlan plan;
  for (int64_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] < 1 || lengths[i] > kMaxFftLength || spectrum.element_count() == 0) {
      return Unimplemented("an fft needs elements, and lengths of at most ", kMaxFftLength);
    }
    const int64_t axis = spectrum.rank() - lengths.size() + i;
    plan.calls.push_back(TransformAxis(type, spectrum, axis, lengths[i], machine));
  }
  // The last axis is the one that changes between real and complex.
  if (type == FftType::kRfft) std::ranges::reverse(plan.calls);
  for (int i = 0; i + 1 < plan.calls.size(); ++i) {
    plan.temporary_bytes.push_back(spectrum.byte_size());
    for (RoutineBuffer* buffer : {&plan.calls[i].buffers[1], &plan.calls[i + 1].buffers[0]}) {
      buffer->kind = RoutineBuffer::Kind::kTemporary;
      buffer->index = i;
    }
  }
  return plan;
}

}  // namespace hlojit
