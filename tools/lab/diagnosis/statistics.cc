#include "hlojit/tools/lab/diagnosis/statistics.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

constexpr int64_t kPartElements = 1 << 14;
// A division and a root cost more than all the rest, so a part spends only so many on its mean.
constexpr int64_t kTypicalElements = 256;

void AddUnusual(Statistics& s, double value, double shadow, const NumberFormat& format) {
  const double size = std::abs(shadow);
  s.non_finite += std::isfinite(value) ? 0 : 1;
  s.nans += std::isnan(value) ? 1 : 0;
  if (!std::isfinite(size)) {
    s.unmeasured += value != shadow ? 1 : 0;
    return;
  }
  // A hugely negative number that becomes -infinity is usually a mask, and does no harm.
  const bool is_mask = value == -std::numeric_limits<double>::infinity() && size > format.largest;
  if (!std::isfinite(value)) {
    ++s.needlessly_non_finite;
    s.spoiled += is_mask ? 0 : size;
  }
  if (size > format.largest) {
    s.overflows += std::isfinite(value) ? 0 : 1;
    if (!is_mask) s.out_of_range += std::isfinite(value) ? size - format.largest : size;
  } else if (size < format.smallest_normal()) {
    s.underflows += value == 0 ? 1 : 0;
    s.out_of_range += size < format.smallest() / 2 ? size : format.smallest() / 4;
  }
}

template <typename T>
Statistics MeasurePart(const Observation& x, int64_t first, int64_t last,
                       const NumberFormat& format) {
  const auto* values = static_cast<const T*>(x.values.data);
  const auto distance_at = [&](int64_t i) {
    return std::abs((values[i] - x.shadows[i]) - (x.lows != nullptr ? x.lows[i] : 0));
  };
  Statistics s{.elements = static_cast<double>(last - first)};
  // These stay in registers.
  double magnitude = 0, distance = 0, smallest = s.smallest, largest = 0;
  const double smallest_normal = format.smallest_normal(), ceiling = format.largest;
  for (int64_t i = first; i < last; ++i) {
    const double size = std::abs(x.shadows[i]);
    double apart = distance_at(i);
    // Zeros come too often and too irregularly for a branch.
    const double nonzero = size + (size == 0 ? ceiling : 0);
    if (!(apart <= ceiling && nonzero >= smallest_normal && size <= ceiling)) [[unlikely]] {
      AddUnusual(s, values[i], x.shadows[i], format);
      if (!std::isfinite(size)) continue;
      if (!std::isfinite(apart)) apart = 0;
    }
    magnitude += size;
    distance += apart;
    if (x.is_chosen != nullptr) s.chosen_distance += x.is_chosen[i] ? apart : 0;
    smallest = std::min(smallest, nonzero);
    largest = std::max(largest, size);
  }
  const int64_t stride = (last - first) / kTypicalElements | 1;
  for (int64_t i = first; i < last; i += stride) {
    const double error = distance_at(i) / std::abs(x.shadows[i]);
    if (std::isfinite(values[i]) && error > 0) s.root_errors += std::sqrt(std::min(error, 1.0));
  }
  s.root_errors *= static_cast<double>(stride);
  s.magnitude = magnitude;
  s.distance = distance;
  s.smallest = largest > 0 ? std::min(smallest, largest) : s.smallest;
  s.largest = largest;
  return s;
}

}  // namespace

void Statistics::Add(const Statistics& part, double weight) {
  using S = Statistics;
  for (const auto sum :
       {&S::elements, &S::magnitude, &S::distance, &S::chosen_distance, &S::out_of_range,
        &S::spoiled, &S::root_errors, &S::overflows, &S::underflows, &S::nans, &S::non_finite,
        &S::needlessly_non_finite, &S::unmeasured}) {
    this->*sum += part.*sum * weight;
  }
  smallest = std::min(smallest, part.smallest);
  largest = std::max(largest, part.largest);
}

double Statistics::Error() const {
  if (distance == 0) return 0;
  const double error = distance / magnitude;
  return std::isfinite(error) ? error : 1;
}

double Statistics::TypicalError() const {
  return elements > 0 ? std::pow(root_errors / elements, 2) : 0;
}

Statistics Measure(const Observation& observation, const NumberFormat& format,
                   const RunOptions& options) {
  const ElementType type = ComponentType(observation.values.shape.type());
  const int64_t count = observation.values.shape.byte_size() / ByteWidth(type);
  const auto measure = [&](int64_t part) {
    return (type == ElementType::kF32
                ? MeasurePart<float>
                : MeasurePart<double>)(observation, part * kPartElements,
                                       std::min(count, (part + 1) * kPartElements), format);
  };
  if (count <= kPartElements) return measure(0);
  std::vector<Statistics> parts((count - 1) / kPartElements + 1);
  ThreadPool& pool = options.pool != nullptr ? *options.pool : DefaultThreadPool();
  const int threads = options.threads > 0 ? options.threads : pool.thread_count();
  auto share = [&](int thread) {
    for (int64_t i = thread; i < std::ssize(parts); i += threads) parts[i] = measure(i);
  };
  pool.Run(threads, [](void* f, int i) { (*static_cast<decltype(share)*>(f))(i); }, &share);
  Statistics whole;
  for (const Statistics& part : parts) whole.Add(part, 1);
  return whole;
}

}  // namespace hlojit
