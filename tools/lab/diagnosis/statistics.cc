#include "hlojit/tools/lab/diagnosis/statistics.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

constexpr size_t kPartElements = 1 << 14;

void Add(Deviation& deviation, double value, double shadow) {
  if (std::isfinite(value)) [[likely]] {
    deviation.distance += std::abs(value - shadow);
  } else {
    deviation.has_non_finite = true;
  }
}

template <typename T>
Statistics MeasurePart(const T* values, const double* shadows, const T* locals, size_t count,
                       const NumberFormat& format) {
  Statistics s{.elements = static_cast<int64_t>(count)};
  const double smallest_normal = format.smallest_normal();
  for (size_t i = 0; i < count; ++i) {
    const double value = values[i], shadow = shadows[i], size = std::abs(shadow);
    if (!std::isfinite(value)) [[unlikely]] {
      ++s.non_finite;
      s.nans += std::isnan(value);
      s.overflows += std::isfinite(size) && size > format.largest;
    }
    if (!std::isfinite(size)) {
      s.unmeasured += value != shadow;
      continue;
    }
    s.magnitude += size;
    Add(s.total, value, shadow);
    Add(s.local, locals[i], shadow);
    // Zeros come too often and too irregularly for a branch.
    const double nonzero = size == 0 ? std::numeric_limits<double>::infinity() : size;
    s.smallest = std::min(s.smallest, nonzero);
    s.largest = std::max(s.largest, size);
    if (nonzero < smallest_normal) s.underflows += value == 0;
  }
  return Statistics(s);  // A copy, so that `s` can stay in registers.
}

}  // namespace

Statistics& Statistics::operator+=(const Statistics& other) {
  elements += other.elements;
  for (const auto deviation : {&Statistics::total, &Statistics::local}) {
    (this->*deviation).distance += (other.*deviation).distance;
    (this->*deviation).has_non_finite |= (other.*deviation).has_non_finite;
  }
  magnitude += other.magnitude;
  smallest = std::min(smallest, other.smallest);
  largest = std::max(largest, other.largest);
  overflows += other.overflows;
  underflows += other.underflows;
  nans += other.nans;
  non_finite += other.non_finite;
  unmeasured += other.unmeasured;
  return *this;
}

Statistics Measure(const ArrayView& values, const ArrayView& shadows, const ArrayView& locals,
                   const NumberFormat& format, const RunOptions& options) {
  Statistics whole;
  WithFloatElements(values, [&]<typename T>(absl::Span<const T> all) {
    const auto measure = [&](size_t part) {
      const size_t first = part * kPartElements;
      return MeasurePart(all.data() + first, static_cast<const double*>(shadows.data) + first,
                         static_cast<const T*>(locals.data) + first,
                         std::min(kPartElements, all.size() - first), format);
    };
    if (all.size() <= kPartElements) {
      whole = measure(0);
      return;
    }
    std::vector<Statistics> parts((all.size() - 1) / kPartElements + 1);
    ThreadPool& pool = options.pool != nullptr ? *options.pool : DefaultThreadPool();
    const int threads = options.threads > 0 ? options.threads : pool.thread_count();
    auto share = [&](int thread) {
      for (size_t i = thread; i < parts.size(); i += threads) parts[i] = measure(i);
    };
    pool.Run(threads, [](void* f, int i) { (*static_cast<decltype(share)*>(f))(i); }, &share);
    for (const Statistics& part : parts) whole += part;
  });
  return whole;
}

}  // namespace hlojit
