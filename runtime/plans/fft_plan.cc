#include "hlojit/runtime/plans/fft_plan.h"

#include <algorithm>
#include <cmath>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/fft.h"

namespace hlojit {
namespace {

// Each call first fills its tables, which costs as much as a few lines.
constexpr int64_t kEfficientLines = 32;
constexpr double kNanosecondsPerButterfly = 1.5;

FftParams::Kind KindAlong(FftType type, bool is_last_axis) {
  using enum FftParams::Kind;
  if (type == FftType::kRfft && is_last_axis) return kFromReal;
  if (type == FftType::kIrfft && is_last_axis) return kToReal;
  return type == FftType::kFft || type == FftType::kRfft ? kForward : kInverse;
}

RoutineCall TransformAxis(FftType type, const Shape& spectrum, int64_t axis, int64_t length) {
  const FftParams params{.kind = KindAlong(type, axis == spectrum.rank() - 1),
                         .component_bytes = ByteWidth(ComponentType(spectrum.type())),
                         .length = length,
                         .inner = RowMajorStrides(spectrum.dims())[axis]};
  const int64_t rows = spectrum.element_count() / spectrum.dim(axis);
  const double butterflies = std::log2(length + 1) * length * rows;
  using enum RoutineBuffer::Kind;
  const bool is_row_local = params.inner == 1;
  return {.symbol = "hlojit_fft",
          .function = hlojit_fft,
          .params = ParamBytes(params),
          .buffers = {{kOperand, 0, false, is_row_local}, {kResult, 0, true, is_row_local}},
          .split = {.rows = rows,
                    .min_rows = std::min(rows, kEfficientLines),
                    .nanoseconds = kNanosecondsPerButterfly * butterflies}};
}

}  // namespace

absl::StatusOr<RoutinePlan> PlanFft(const Instruction& fft) {
  const auto& [type, lengths] = fft.attrs<FftAttrs>();
  const Shape& spectrum = type == FftType::kIrfft ? fft.operand(0)->shape() : fft.shape();
  RoutinePlan plan;
  for (int64_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] < 1 || lengths[i] > kMaxFftLength || spectrum.element_count() == 0) {
      return Unimplemented("an fft needs elements, and lengths of at most ", kMaxFftLength);
    }
    const int64_t axis = spectrum.rank() - lengths.size() + i;
    plan.calls.push_back(TransformAxis(type, spectrum, axis, lengths[i]));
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
