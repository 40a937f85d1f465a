// Turns a transform along one axis into calls that the routine can make.
//
// - The inverse is the forward transform between two conjugations.
// - An even number of reals is transformed as half as many complex numbers. Two lines are never
//   taken as one, since the one's NaN or magnitude would spoil the other.
// - Half a spectrum stands for the whole in any other inverse to reals. An element and its mirror
//   image have the same share in the result's real part, so the result only has to be doubled.
// - A length with a large prime factor takes Bluestein's algorithm. Since jk is (j^2 + k^2 -
//   (k - j)^2) / 2, the transform is a convolution with the chirp exp(i pi j^2 / n), and a
//   convolution can be padded to a convenient size.
// - A signal that is too long for the cache, or that has too few others to fill the lanes, is taken
//   as a matrix. One call transforms its columns and applies twiddle factors, and the next
//   transforms its rows and writes them as columns.
#include "hlojit/runtime/plans/fft_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/runtime/plans/fft_call.h"

namespace hlojit {
namespace {

using Complex = std::complex<double>;
using enum FftStep::Kind;

// The tables and the workspace of a longer transform would take tens of gigabytes.
constexpr int64_t kMaxFftLength = int64_t{1} << 28;
// These two choose the algorithm, and so the results' last bits. A group of longer lines would
// leave the second-level cache; a shorter signal gains too little from a second call.
constexpr int64_t kMaxWholeSize = 4096;
constexpr int64_t kMinSplitSize = 192;

int64_t WithoutFactorsUpTo(int64_t n, int64_t largest) {
  for (int64_t factor = 2; factor <= largest; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n;
}

// A transform of which only the first `inputs` are not zero, and the first `outputs` are wanted.
struct Dft {
  int64_t length, inputs, outputs;

  // Of the transforms that are run for it.
  int64_t Size() const {
    // Bluestein's algorithm wins sooner while its padded lines stay in the first-level cache.
    const int64_t largest_radix = length < 2 * kMaxFftRadix ? kMaxFftRadix * 3 / 5 : kMaxFftRadix;
    if (WithoutFactorsUpTo(length, largest_radix) == 1) return length;
    int64_t best = INT64_MAX;
    for (int64_t odd : {1, 3, 5, 7, 9, 15}) {
      best =
          std::min<int64_t>(best, odd * std::bit_ceil<uint64_t>((inputs + outputs - 2) / odd + 1));
    }
    return best;
  }
};

std::vector<Complex> Spectrum(const std::vector<Complex>& signal);

// The tables of Bluestein's algorithm.
struct Chirp {
  Chirp(const Dft& dft, int64_t size) : factors(dft.length), filter(size) {
    const RootsOfUnity roots(2 * dft.length);
    for (int64_t j = 0; j < dft.length; ++j) {
      factors[j] = roots(j * j % (2 * dft.length));
      const Complex tap = std::conj(factors[j]) / static_cast<double>(size);
      if (j < dft.outputs) filter[j] = tap;
      if (j > 0 && j < dft.inputs) filter[size - j] = tap;
    }
    filter = Spectrum(filter);
  }

  std::vector<Complex> factors;  // For the signal and again for the result.
  std::vector<Complex> filter;   // As a spectrum.
};

class AxisPlanner {
 public:
  explicit AxisPlanner(const FftAxis& axis) : axis_(axis) {
    const FftLayout half = {.length = axis.length / 2 + 1};
    const FftLayout reals = {.length = axis.length, .floats = 1};
    source_ = destination_ = {.length = axis.length};
    if (axis.type == FftType::kRfft) std::tie(source_, destination_) = std::pair(reals, half);
    if (axis.type == FftType::kIrfft) std::tie(source_, destination_) = std::pair(half, reals);
  }

  // Adds the calls, and a temporary between each two.
  void AddTo(RoutinePlan& plan, const MachineModel& machine) const {
    const int64_t size = Unpacked().Size();
    const int64_t height = ColumnHeight(size);
    std::vector<FftCall> calls = height > 1 ? ByColumnsAndRows(height, size / height) : Whole();
    if (axis_.type == FftType::kIfft || axis_.type == FftType::kIrfft) {
      calls.front().params().conjugates_source = calls.back().params().conjugates_destination = 1;
      calls.back().params().divisor = axis_.length;
    }
    for (FftCall& call : calls) {
      const int64_t source_bytes =
          axis_.outer * call.params().source.length * axis_.inner * 2 * axis_.component_bytes;
      RoutineCall next = std::move(call).Finish(machine);
      if (!plan.calls.empty()) {
        for (RoutineBuffer* buffer : {&plan.calls.back().buffers[1], &next.buffers[0]}) {
          buffer->kind = RoutineBuffer::Kind::kTemporary;
          buffer->index = plan.temporary_bytes.size();
        }
        plan.temporary_bytes.push_back(source_bytes);
      }
      plan.calls.push_back(std::move(next));
    }
  }

 private:
  bool PacksReals() const { return source_.floats != destination_.floats && axis_.length % 2 == 0; }

  Dft Unpacked() const { return {axis_.length, source_.length, destination_.length}; }
  Dft Packed() const {
    const int64_t pairs = axis_.length / 2;
    return PacksReals() ? Dft{pairs, pairs, pairs} : Unpacked();
  }

  // Of the squarest matrix of `size` elements, or 1 if the signals are better left whole.
  int64_t ColumnHeight(int64_t size) const {
    const int64_t lanes = axis_.lanes();
    const int64_t whole_size = Packed().Size();
    const bool wastes_lanes = 2 * axis_.outer * axis_.inner * size <= lanes * whole_size;
    const bool is_long = whole_size > kMaxWholeSize && axis_.inner < lanes;
    if (!is_long && !(wastes_lanes && whole_size >= kMinSplitSize)) return 1;
    auto height = static_cast<int64_t>(std::sqrt(size));
    while (size % height != 0) --height;
    return height;
  }

  std::vector<FftCall> Whole() const {
    const Dft dft = Packed();
    const int64_t length = dft.length;
    const auto packed = [&](const FftLayout& layout) {
      return PacksReals() && layout.floats == 1 ? FftLayout{length} : layout;
    };
    std::vector<FftCall> calls;
    FftCall& call = calls.emplace_back(axis_, 1, packed(source_), packed(source_).length);
    if (axis_.type == FftType::kIrfft && PacksReals()) {
      call.MixReals(kPackReals, length);
    } else if (axis_.type == FftType::kIrfft) {
      call.HalveUnpaired(length);
      call.params().multiplier = 2;
    }
    if (const int64_t size = dft.Size(); size == length) {
      call.Transform(size, dft.outputs < length ? kTransformReals : kTransform);
    } else {
      const Chirp chirp(dft, size);
      const auto factor = [&](int64_t j, int64_t) { return chirp.factors[j]; };
      call.Multiply(kMultiply, dft.inputs, factor);
      call.Transform(size);
      call.Multiply(kMultiplyConjugate, size,
                    [&](int64_t k, int64_t) { return std::conj(chirp.filter[k]); });
      call.Transform(size);
      call.Multiply(kMultiplyConjugate, dft.outputs, factor);
    }
    if (axis_.type == FftType::kRfft && PacksReals()) {
      call.MixReals(kUnpackReals, length);
      call.params().divisor = 2;
    }
    call.WriteTo(packed(destination_), packed(destination_).length);
    return calls;
  }

  std::vector<FftCall> ByColumnsAndRows(int64_t height, int64_t width) const {
    const int64_t size = height * width;
    const auto columns = [](const FftLayout& signal, int64_t count) {
      return FftLayout{signal.length, 1, count, signal.floats};
    };
    const FftLayout rows = {.length = size, .part_step = width};
    std::optional<Chirp> chirp;
    if (size > axis_.length) chirp.emplace(Unpacked(), size);
    const int64_t rows_in = (source_.length - 1) / width + 1;
    const int64_t rows_out = (destination_.length - 1) / width + 1;
    const auto chirp_factor = [&](int64_t i, int64_t part) {
      return chirp->factors[std::min(i * width + part, axis_.length - 1)];
    };
    std::vector<FftCall> calls;

    FftCall* call = &calls.emplace_back(axis_, width, columns(source_, width), rows_in);
    if (axis_.type == FftType::kIrfft) call->HalveUnpaired(axis_.length);
    if (chirp) call->Multiply(kMultiply, rows_in, chirp_factor);
    call->Transform(height);
    call->Twiddle(height);
    call->WriteTo(columns({size}, width), height);

    call = &calls.emplace_back(axis_, height, rows, width);
    call->Transform(width);
    if (chirp) {
      // The way back takes the same steps in reverse, so the spectrum can stay transposed.
      call->Multiply(kMultiplyConjugate, width, [&](int64_t i, int64_t part) {
        return std::conj(chirp->filter[i * height + part]);
      });
      call->Transform(width);
      call->Twiddle(width);
      call->WriteTo(rows, width);

      call = &calls.emplace_back(axis_, width, columns({size}, width), height);
      call->Transform(height);
      call->Multiply(kMultiplyConjugate, rows_out, chirp_factor);
    }
    call->WriteTo(columns(destination_, call->params().parts), chirp ? rows_out : width);
    if (axis_.type == FftType::kIrfft) call->params().multiplier = 2;
    return calls;
  }

  const FftAxis axis_;
  FftLayout source_, destination_;  // Of whole signals.
};

std::vector<Complex> Spectrum(const std::vector<Complex>& signal) {
  const int64_t size = std::ssize(signal);
  RoutinePlan plan;
  AxisPlanner({FftType::kFft, sizeof(double), VectorBytes(VectorUnit::kBaseline), 1, size, 1})
      .AddTo(plan, {});
  Literal operand(Shape(ElementType::kC128, {size}));
  std::memcpy(operand.mutable_data(), signal.data(), size * sizeof(Complex));
  const Literal result = RunPlan(plan, {operand}, operand.shape()).value();
  const auto* spectrum = reinterpret_cast<const Complex*>(result.data());
  return {spectrum, spectrum + size};
}

}  // namespace

absl::StatusOr<RoutinePlan> PlanFft(const Instruction& fft, VectorUnit unit,
                                    const MachineModel& machine) {
  const auto& [type, lengths] = fft.attrs<FftAttrs>();
  const Shape& spectrum = type == FftType::kIrfft ? fft.operand(0)->shape() : fft.shape();
  const bool is_forward = type == FftType::kFft || type == FftType::kRfft;
  const FftType complex_type = is_forward ? FftType::kFft : FftType::kIfft;
  RoutinePlan plan;
  for (int64_t n = 0; n < lengths.size(); ++n) {
    // The last axis is the one that changes between real and complex.
    const int64_t i = is_forward ? lengths.size() - 1 - n : n;
    if (lengths[i] < 1 || lengths[i] > kMaxFftLength || spectrum.element_count() == 0) {
      return Unimplemented("an fft needs elements, and lengths of at most ", kMaxFftLength);
    }
    const int64_t d = spectrum.rank() - lengths.size() + i;
    const int64_t inner = RowMajorStrides(spectrum.dims())[d];
    const FftAxis axis = {d == spectrum.rank() - 1 ? type : complex_type,
                          ByteWidth(ComponentType(spectrum.type())),
                          VectorBytes(unit),
                          spectrum.element_count() / spectrum.dim(d) / inner,
                          lengths[i],
                          inner};
    AxisPlanner(axis).AddTo(plan, machine);
  }
  return plan;
}

}  // namespace hlojit
