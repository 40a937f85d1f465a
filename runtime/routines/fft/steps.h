// Runs the steps of an FftParams. Compiled once for each vector unit; see vectors.h.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/fft/lines.h"

namespace hlojit::fft {
namespace {

template <typename T, int kVectorBytes>
class StepRunner {
  static constexpr int kLanes = kVectorBytes / sizeof(T);
  using V = gemm::Vector<T, kLanes>;
  using Element = Complex<V>;
  using enum FftStep::Kind;

 public:
  explicit StepRunner(const StageEnvironment& environment)
      : p_(*static_cast<const FftParams*>(environment.params)),
        x_(static_cast<Element*>(environment.workspace)),
        spare_(x_ + p_.capacity) {}

  void Run(void* const* buffers, int64_t begin, int64_t end) {
    const T scale = static_cast<T>(p_.multiplier) / static_cast<T>(p_.divisor);
    const int64_t end_line = end * p_.lines_per_row;
    for (int64_t line = begin * p_.lines_per_row; line < end_line;) {
      const Group<kLanes> group(p_, line, end_line);
      const Lines<T, V> source(group, p_.source, p_.source_count, p_.inner);
      const Lines<T, V> destination(group, p_.destination, p_.destination_count, p_.inner);
      const auto* from = static_cast<const T*>(buffers[0]);
      auto* to = static_cast<T*>(buffers[1]);
      // Where a line is a whole signal, every full group is laid out like the first.
      do {
        source.Read(from, p_.conjugates_source ? -1 : 1, x_);
        count_ = p_.source_count;
        for (const FftStep* step = p_.steps; step->kind != kEnd; ++step) Apply(*step, group);
        destination.Write(x_, {scale, p_.conjugates_destination ? -scale : scale}, to);
        from += kLanes * p_.source.length * p_.source.floats;
        to += kLanes * p_.destination.length * p_.destination.floats;
        line += kLanes;
      } while (p_.parts * p_.inner == 1 && line + kLanes <= end_line);
    }
  }

 private:
  void Apply(const FftStep& step, const Group<kLanes>& group) {
    const auto* table =
        reinterpret_cast<const Scalar<T>*>(reinterpret_cast<const char*>(&p_) + step.table_at);
    const int64_t count = step.count;
    if (step.kind == kHalveUnpaired) {
      HalveAt(0, group);
      if (count % 2 == 0) HalveAt(count / 2, group);
      return;
    }
    for (int64_t i = count_; i < count; ++i) x_[i] = Element{};
    count_ = count;
    if (step.kind == kTransform || step.kind == kTransformReals) {
      Element* const result = spare_;
      Transform<T, V>(count, table, step.kind == kTransformReals).Run(x_, result);
      spare_ = x_;
      x_ = result;
    } else if (step.kind == kUnpackReals) {
      x_[count] = x_[0];
      MixMirrorImages(count, table);
    } else if (step.kind == kPackReals) {
      x_[0].im = x_[count].im = V{};
      MixMirrorImages(count, table);
    } else if (step.kind == kTwiddle) {
      const Element* rows =
          ReadTable(table, kFineTwiddles + gemm::CeilDiv(count, kFineTwiddles), group);
      Multiply(step, [rows](uint64_t i) {
        return rows[i % kFineTwiddles] * rows[kFineTwiddles + i / kFineTwiddles];
      });
    } else if (p_.parts == 1) {
      Multiply(step, [table](int64_t i) { return Element::Of(table[i]); });
    } else {
      Multiply(step, [rows = ReadTable(table, count, group)](int64_t i) { return rows[i]; });
    }
  }

  const Element* ReadTable(const Scalar<T>* table, int64_t rows, const Group<kLanes>& group) const {
    Lines<T, V>(group, {rows * p_.parts, 1, p_.parts}, rows).Read(&table->re, 1, spare_);
    return spare_;
  }

  void HalveAt(int64_t place, const Group<kLanes>& group) const {
    Element& x = x_[place / p_.source.step];
    for (int lane = 0; lane < kLanes; ++lane) {
      if (group.part[lane] != place % p_.source.step) continue;
      x.re[lane] /= 2;
      x.im[lane] = 0;
    }
  }

  HLOJIT_INLINE void Multiply(const FftStep& step, auto factor) const {
    const T sign = step.kind == kMultiplyConjugate ? -1 : 1;
    Element* const x = x_;
    for (int64_t i = 0, count = step.count; i < count; ++i) {
      x[i] = Element{x[i].re, x[i].im * sign} * factor(i);
    }
  }

  // The sum of an element and its mirror image's conjugate belongs to the reals at even places,
  // and their gap to those at odd ones. One last butterfly joins the two.
  void MixMirrorImages(int64_t count, const Scalar<T>* roots) const {
    Element* const x = x_;
    for (int64_t k = 0; 2 * k <= count; ++k) {
      const Element mirror = x[count - k].Conjugate();
      const Element even = x[k] + mirror;
      const Element odd = (x[k] - mirror) * Element::Of(roots[k]);
      x[count - k] = (even - odd).Conjugate();
      x[k] = even + odd;
    }
  }

  const FftParams& p_;
  Element* x_;
  Element* spare_;
  int64_t count_ = 0;  // Of the elements in `x_`. A step that wants more gets zeros.
};

template <int kVectorBytes>
void RunFft(void* const* buffers, int64_t begin, int64_t end, const StageEnvironment* environment) {
  if (static_cast<const FftParams*>(environment->params)->component_bytes == sizeof(float)) {
    StepRunner<float, kVectorBytes>(*environment).Run(buffers, begin, end);
  } else {
    StepRunner<double, kVectorBytes>(*environment).Run(buffers, begin, end);
  }
}

}  // namespace
}  // namespace hlojit::fft
