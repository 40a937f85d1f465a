#include "hlojit/tools/lab/search/trials.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>

#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double RelativeError(const Literal& expected, const Literal& actual) {
  if (expected == actual) return 0;
  const ElementType component = ComponentType(expected.shape().type());
  if (!IsFloat(component) || expected.shape() != actual.shape()) return kInfinity;
  long double squares = 0, squared_errors = 0, largest = 0, largest_error = 0;
  for (int64_t i = 0; i < expected.shape().byte_size() / ByteWidth(component); ++i) {
    const long double x = expected.Number(i), y = actual.Number(i);
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x == y || (std::isnan(x) && std::isnan(y))) continue;
      return kInfinity;
    }
    squares += x * x;
    squared_errors += (x - y) * (x - y);
    largest = std::max(largest, std::abs(x));
    largest_error = std::max(largest_error, std::abs(x - y));
  }
  if (largest_error == 0) return 0;
  return static_cast<double>(
      std::max(std::sqrt(squared_errors / squares), largest_error / largest));
}

// Calls an executable again and again, on buffers that exist already.
class Stopwatch {
 public:
  Stopwatch(PreparedCall call, absl::Span<const Literal> arguments, absl::Span<const Shape> results)
      : call_(std::move(call)), results_(results.begin(), results.end()) {
    for (const Literal& argument : arguments) {
      for (const Literal& leaf : argument.Leaves()) inputs_.push_back(leaf.data());
    }
    for (Literal& result : results_) outputs_.push_back(result.mutable_data());
  }

  absl::Status Sample() {
    const Clock::time_point start = Clock::now();
    std::chrono::duration<double> elapsed{};
    int calls = 0;
    for (; elapsed < 10ms; ++calls, elapsed = Clock::now() - start) {
      HLOJIT_RETURN_IF_ERROR(call_.Run(inputs_, outputs_));
    }
    samples_.push_back(elapsed.count() / calls);
    return absl::OkStatus();
  }

  double Median() {
    std::ranges::sort(samples_);
    return samples_[samples_.size() / 2];
  }

 private:
  PreparedCall call_;
  std::vector<Literal> results_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<double> samples_;
};

}  // namespace

Trials::Trials(absl::Span<const Literal> arguments, const SearchOptions& options)
    : arguments_(arguments), compile_(options.compile), run_(options.run) {
  compile_.donations.emplace();
  compile_.cache_dir.clear();
}

absl::StatusOr<Trials> Trials::Create(const Module& original, absl::Span<const Literal> arguments,
                                      const SearchOptions& options) {
  Trials trials(arguments, options);
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(original, trials.compile_));
  const Clock::time_point start = Clock::now();
  HLOJIT_ASSIGN_OR_RETURN(trials.expected_, executable.Run(arguments, trials.run_));
  trials.patience_ = 20 * (Clock::now() - start) + 1s;
  return trials;
}

absl::StatusOr<double> Trials::ErrorOf(const Module& variant) const {
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(variant, compile_));
  std::atomic<int32_t> cancel = 0;
  std::promise<void> finished;
  const auto watchdog = std::async(std::launch::async, [&, end = finished.get_future()] {
    cancel = end.wait_for(patience_) == std::future_status::timeout;
  });
  RunOptions run = run_;
  run.cancel = &cancel;
  run.should_stop = nullptr;
  const absl::StatusOr<std::vector<Literal>> results = executable.Run(arguments_, run);
  finished.set_value();
  watchdog.wait();
  if (absl::IsCancelled(results.status())) return kInfinity;
  HLOJIT_RETURN_IF_ERROR(results.status());
  double error = 0;
  for (size_t i = 0; i < expected_.size(); ++i) {
    error = std::max(error, RelativeError(expected_[i], (*results)[i]));
  }
  return error;
}

absl::Status Trials::Time(const Module& original, MixedModule& mixed) const {
  constexpr int kSamples = 9;
  std::vector<Stopwatch> stopwatches;
  for (const Module* module : {&original, &std::as_const(mixed.module)}) {
    HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(*module, compile_));
    HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, executable.Prepare(run_));
    stopwatches.emplace_back(std::move(call), arguments_, executable.result_shapes());
  }
  for (int i = 0; i < kSamples; ++i) {
    for (Stopwatch& stopwatch : stopwatches) HLOJIT_RETURN_IF_ERROR(stopwatch.Sample());
  }
  mixed.original_seconds = stopwatches[0].Median();
  mixed.mixed_seconds = stopwatches[1].Median();
  return absl::OkStatus();
}

}  // namespace hlojit
