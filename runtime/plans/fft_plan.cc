// Turns a transform along one axis into calls that the routine can make.
//
// - The inverse is the forward transform between two conjugations.
// - An even number of reals is transformed as half as many complex numbers. Two lines are never
//   taken as one, since the one's NaN or magnitude would spoil the other.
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
#include <numbers>
#include <numeric>
#include <optional>
#include <tuple>

#include "absl/functional/function_ref.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/fft.h"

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

// exp(-2 pi i k / n). Quarter turns are taken out as integers, so that they are exact.
Complex Root(int64_t k, int64_t n) {
  const int64_t quarters = (4 * k + n / 2) / n;
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(quarters * n - 4 * k) / static_cast<double>(n);
  Complex root = std::polar(1.0, angle);
  for (int64_t turn = 0; turn < quarters % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

// Root(k, n) for many k, each as a product of two from short tables.
class ManyRoots {
 public:
  explicit ManyRoots(int64_t n) : shift_(std::bit_width<uint64_t>(n) / 2) {
    for (int64_t k = 0; k < n; k += 1 << shift_) coarse_.push_back(Root(k, n));
    for (int64_t k = 0; k < 1 << shift_; ++k) fine_.push_back(Root(k, n));
  }

  Complex operator()(int64_t k) const {
    return coarse_[k >> shift_] * fine_[k & ((1 << shift_) - 1)];
  }

 private:
  int shift_;
  std::vector<Complex> coarse_, fine_;
};

// A transform along the middle axis of an array [outer, length, inner].
struct Axis {
  FftType type;
  int component_bytes;
  int64_t outer, length, inner;
};

std::vector<Complex> Spectrum(const std::vector<Complex>& signal);

// One call, whose steps are added in order.
class Call {
 public:
  using Table = absl::FunctionRef<Complex(int64_t element, int64_t part)>;

  // Each signal has `parts` lines of `count` elements.
  Call(const Axis& axis, int vector_bytes, int64_t parts, const FftLayout& source, int64_t count)
      : outer_(axis.outer),
        params_{.component_bytes = axis.component_bytes,
                .vector_bytes = vector_bytes,
                .parts = parts,
                .inner = axis.inner,
                .capacity = count,
                .source = source,
                .source_count = count,
                .multiplier = 1,
                .divisor = 1},
        bytes_(sizeof(FftParams), '\0') {}

  FftParams& params() { return params_; }

  void Transform(int64_t size, FftStep::Kind kind = kTransform) {
    Add(kind, size, size, 1, [&](int64_t k, int64_t) { return Root(k, size); });
    butterflies_ += size * (std::log2(size) + WithoutFactorsUpTo(size, 7) % kMaxFftRadix / 4.0);
  }

  void Multiply(FftStep::Kind kind, int64_t count, Table table) {
    Add(kind, count, count, params_.parts, table);
  }

  // Element i of part p times root i * p.
  void Twiddle(int64_t count) {
    const int64_t size = count * params_.parts;
    const ManyRoots roots(size);
    const int64_t rows = kFineTwiddles + (count - 1) / kFineTwiddles + 1;
    params_.capacity = std::max(params_.capacity, rows);
    Add(kTwiddle, count, rows, params_.parts, [&](int64_t row, int64_t part) {
      return roots((row < kFineTwiddles ? row : (row - kFineTwiddles) * kFineTwiddles) * part %
                   size);
    });
  }

  // Lets half a spectrum stand for the whole. An element and its mirror image have the same share
  // in the real part of the result, so the image can be left out if the result is doubled.
  void HalveUnpaired(int64_t length) { params_.steps[step_count_++] = {kHalveUnpaired, length}; }

  void MixReals(FftStep::Kind kind, int64_t pairs) {
    params_.capacity = std::max(params_.capacity, pairs + 1);
    Add(kind, pairs, pairs / 2 + 1, 1,
        [&](int64_t k, int64_t) { return Root(k, 2 * pairs) * Complex(0, -1); });
  }

  void WriteTo(const FftLayout& destination, int64_t count) {
    params_.destination = destination;
    params_.destination_count = count;
  }

  RoutineCall Finish(const MachineModel& machine) && {
    const int64_t lanes = params_.vector_bytes / params_.component_bytes;
    const int64_t lines_per_signal = params_.parts * params_.inner;
    const int64_t lines = outer_ * lines_per_signal;
    // Rows of whole signals let the stages before and after share the kernel.
    const auto grain_for = [&](int64_t n) {
      return n >= 4 * lanes ? 1 : lanes / std::gcd(lanes, n);
    };
    const bool is_row_local =
        lines_per_signal == 1 || outer_ >= machine.many_blocks * grain_for(lines_per_signal);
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

 private:
  void Add(FftStep::Kind kind, int64_t count, int64_t rows, int64_t columns, Table table) {
    const int64_t entry_bytes = 2 * params_.component_bytes;
    const int64_t first = std::ssize(bytes_);
    params_.steps[step_count_++] = {kind, count, first};
    params_.capacity = std::max(params_.capacity, count);
    butterflies_ += 8.0 * count;  // Counts the way in and out too.
    bytes_.resize(first + rows * columns * entry_bytes);
    char* entry = &bytes_[first];
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t part = 0; part < columns; ++part, entry += entry_bytes) {
        const Complex wide = table(i, part);
        const std::complex<float> narrow(wide);
        entry_bytes == sizeof wide ? std::memcpy(entry, &wide, sizeof wide)
                                   : std::memcpy(entry, &narrow, sizeof narrow);
      }
    }
  }

  int64_t outer_;
  FftParams params_;
  std::string bytes_;  // Room for the parameters, and then the tables.
  int step_count_ = 0;
  double butterflies_ = 0;  // For each line.
};

// The tables of Bluestein's algorithm.
struct Chirp {
  Chirp(const Dft& dft, int64_t size) : factors(dft.length), filter(size) {
    const ManyRoots roots(2 * dft.length);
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
  AxisPlanner(const Axis& axis, int vector_bytes) : axis_(axis), vector_bytes_(vector_bytes) {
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
    std::vector<Call> calls = height > 1 ? ByColumnsAndRows(height, size / height) : Whole();
    if (axis_.type == FftType::kIfft || axis_.type == FftType::kIrfft) {
      calls.front().params().conjugates_source = calls.back().params().conjugates_destination = 1;
      calls.back().params().divisor = axis_.length;
    }
    for (Call& call : calls) {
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
    const int64_t lanes = vector_bytes_ / axis_.component_bytes;
    const int64_t whole_size = Packed().Size();
    const bool wastes_lanes = 2 * axis_.outer * axis_.inner * size <= lanes * whole_size;
    const bool is_long = whole_size > kMaxWholeSize && axis_.inner < lanes;
    if (!is_long && !(wastes_lanes && whole_size >= kMinSplitSize)) return 1;
    auto height = static_cast<int64_t>(std::sqrt(size));
    while (size % height != 0) --height;
    return height;
  }

  std::vector<Call> Whole() const {
    const Dft dft = Packed();
    const int64_t length = dft.length;
    const auto packed = [&](const FftLayout& layout) {
      return PacksReals() && layout.floats == 1 ? FftLayout{length} : layout;
    };
    std::vector<Call> calls;
    Call& call =
        calls.emplace_back(axis_, vector_bytes_, 1, packed(source_), packed(source_).length);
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

  std::vector<Call> ByColumnsAndRows(int64_t height, int64_t width) const {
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
    std::vector<Call> calls;

    Call* call = &calls.emplace_back(axis_, vector_bytes_, width, columns(source_, width), rows_in);
    if (axis_.type == FftType::kIrfft) call->HalveUnpaired(axis_.length);
    if (chirp) call->Multiply(kMultiply, rows_in, chirp_factor);
    call->Transform(height);
    call->Twiddle(height);
    call->WriteTo(columns({size}, width), height);

    call = &calls.emplace_back(axis_, vector_bytes_, height, rows, width);
    call->Transform(width);
    if (chirp) {
      // The way back takes the same steps in reverse, so the spectrum can stay transposed.
      call->Multiply(kMultiplyConjugate, width, [&](int64_t i, int64_t part) {
        return std::conj(chirp->filter[i * height + part]);
      });
      call->Transform(width);
      call->Twiddle(width);
      call->WriteTo(rows, width);

      call = &calls.emplace_back(axis_, vector_bytes_, width, columns({size}, width), height);
      call->Transform(height);
      call->Multiply(kMultiplyConjugate, rows_out, chirp_factor);
    }
    call->WriteTo(columns(destination_, call->params().parts), chirp ? rows_out : width);
    if (axis_.type == FftType::kIrfft) call->params().multiplier = 2;
    return calls;
  }

  const Axis axis_;
  const int vector_bytes_;
  FftLayout source_, destination_;  // Of whole signals.
};

std::vector<Complex> Spectrum(const std::vector<Complex>& signal) {
  const int64_t size = std::ssize(signal);
  RoutinePlan plan;
  AxisPlanner({FftType::kFft, sizeof(double), 1, size, 1}, VectorBytes(VectorUnit::kBaseline))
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
    const Axis axis = {d == spectrum.rank() - 1 ? type : complex_type,
                       ByteWidth(ComponentType(spectrum.type())),
                       spectrum.element_count() / spectrum.dim(d) / inner, lengths[i], inner};
    AxisPlanner(axis, VectorBytes(unit)).AddTo(plan, machine);
  }
  return plan;
}

}  // namespace hlojit
