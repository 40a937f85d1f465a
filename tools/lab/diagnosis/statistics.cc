#include "hlojit/tools/lab/diagnosis/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kPartElements = 1 << 14;
// A division and a root cost more than all the rest, so a part spends only so many on its mean.
constexpr int64_t kTypicalElements = 256;

double LargerMean(const Statistics& s, double distance, double roots) {
  if (distance == 0) return 0;
  return std::fmin(std::max(distance / s.magnitude, std::pow(roots / s.elements, 2)), 1);
}

void AddElement(Statistics& s, double value, double shadow, double distance,
                const NumberFormat& format) {
  const double size = std::abs(shadow);
  s.non_finite += std::isfinite(value) ? 0 : 1;
  s.nans += std::isnan(value) ? 1 : 0;
  if (!std::isfinite(size)) {
    s.unmeasured += value != shadow ? 1 : 0;
    return;
  }
  s.magnitude += size;
  s.distance += std::isfinite(distance) ? distance : 0;
  s.largest = std::max(s.largest, size);
  if (size == 0 && std::isfinite(value)) return;
  if (size > 0) s.smallest = std::min(s.smallest, size);
  // A hugely negative number that becomes -infinity is usually a mask, and does no harm.
  const bool is_mask = value == -kInfinity && size > format.largest;
  if (!std::isfinite(value)) {
    ++s.needlessly_non_finite;
    s.spoiled += is_mask ? 0 : size;
  }
  double loss = 0;
  if (size > format.largest) {
    s.overflows += std::isfinite(value) ? 0 : 1;
    if (!is_mask) loss = std::isfinite(value) ? size - format.largest : size;
  } else if (size < format.smallest_normal()) {
    s.underflows += value == 0 ? 1 : 0;
    loss = size < format.smallest() / 2 ? size : format.smallest() / 4;
  }
  s.out_of_range += loss;
  if (loss > 0) s.root_range_errors += std::sqrt(loss / size);
}

template <typename T, bool kHasLows>
class Elements {
 public:
  explicit Elements(const Observation& x) : x_(x), values_(static_cast<const T*>(x.values.data)) {}

  double Value(int64_t i) const { return values_[i]; }
  double Shadow(int64_t i) const {
    return kHasLows && std::isfinite(x_.shadows[i]) ? x_.shadows[i] + x_.lows[i] : x_.shadows[i];
  }
  double Distance(int64_t i) const {
    return std::abs((values_[i] - x_.shadows[i]) - (kHasLows ? x_.lows[i] : 0));
  }

 private:
  Observation x_;
  const T* values_;
};

// Nearly always, all are finite and in the format's range. Then this does, and it has no branch.
template <typename Elements>
std::optional<Statistics> MeasureIfOrdinary(const Elements& x, int64_t first, int64_t last,
                                            const NumberFormat& format) {
  constexpr int kLanes = 4;
  std::array<double, kLanes> magnitude = {}, distance = {}, smallest = {}, largest = {};
  smallest.fill(kInfinity);
  const auto add = [&](int64_t i, int lane) {
    const double size = std::abs(x.Shadow(i));
    magnitude[lane] += size;
    distance[lane] += x.Distance(i);
    smallest[lane] = std::min(smallest[lane], size + (size == 0 ? kInfinity : 0));
    largest[lane] = std::max(largest[lane], size);
  };
  int64_t i = first;
  for (; i + kLanes <= last; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) add(i + lane, lane);
  }
  for (; i < last; ++i) add(i, 0);
  const Statistics s = {.magnitude = std::accumulate(magnitude.begin(), magnitude.end(), 0.0),
                        .distance = std::accumulate(distance.begin(), distance.end(), 0.0),
                        .smallest = std::ranges::min(smallest),
                        .largest = std::ranges::max(largest)};
  const bool is_ordinary = std::isfinite(s.distance) && s.largest <= format.largest &&
                           s.smallest >= format.smallest_normal();
  return is_ordinary ? std::optional(s) : std::nullopt;
}

template <typename Elements>
Statistics MeasurePart(const Observation& observation, int64_t first, int64_t last,
                       const NumberFormat& format) {
  const Elements x(observation);
  const std::optional<Statistics> ordinary = MeasureIfOrdinary(x, first, last, format);
  Statistics s = ordinary.value_or(Statistics());
  s.elements = static_cast<double>(last - first);
  for (int64_t i = first; i < last && !ordinary; ++i) {
    AddElement(s, x.Value(i), x.Shadow(i), x.Distance(i), format);
  }
  for (int64_t i = first; i < last && observation.is_chosen != nullptr; ++i) {
    if (observation.is_chosen[i] && std::isfinite(x.Distance(i)))
      s.chosen_distance += x.Distance(i);
  }
  const int64_t stride = (last - first) / kTypicalElements | 1;
  for (int64_t i = first; i < last; i += stride) {
    const double error = x.Distance(i) / std::abs(x.Shadow(i));
    if (std::isfinite(x.Value(i)) && error > 0) s.root_errors += std::sqrt(std::min(error, 1.0));
  }
  s.root_errors *= static_cast<double>(stride);
  return s;
}

}  // namespace

void Statistics::Add(const Statistics& part, double weight) {
  using S = Statistics;
  for (const auto sum :
       {&S::elements, &S::magnitude, &S::distance, &S::chosen_distance, &S::out_of_range,
        &S::spoiled, &S::root_errors, &S::root_range_errors, &S::overflows, &S::underflows,
        &S::nans, &S::non_finite, &S::needlessly_non_finite, &S::unmeasured}) {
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

double Statistics::RobustError() const {
  return LargerMean(*this, distance + spoiled, root_errors);
}

double Statistics::RangeError() const { return LargerMean(*this, out_of_range, root_range_errors); }

Statistics Measure(const Observation& observation, const NumberFormat& format,
                   const RunOptions& options) {
  const ElementType type = ComponentType(observation.values.shape.type());
  const int64_t count = observation.values.shape.byte_size() / ByteWidth(type);
  const auto measure_part = type == ElementType::kF32     ? MeasurePart<Elements<float, false>>
                            : observation.lows == nullptr ? MeasurePart<Elements<double, false>>
                                                          : MeasurePart<Elements<double, true>>;
  const auto measure = [&](int64_t part) {
    return measure_part(observation, part * kPartElements,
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
