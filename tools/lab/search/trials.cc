#include "hlojit/tools/lab/search/trials.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/diagnosis/symptoms.h"
#include "hlojit/tools/lab/search/perturb.h"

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

CompileOptions WithoutCache(CompileOptions options) {
  options.cache_dir.clear();
  return options;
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

  absl::Status Sample(RecordedEffects& effects) {
    const Clock::time_point start = Clock::now();
    std::chrono::duration<double> elapsed{};
    int calls = 0;
    for (; elapsed < 10ms; ++calls, elapsed = Clock::now() - start) {
      HLOJIT_RETURN_IF_ERROR(call_.Run(inputs_, outputs_));
      effects.Rewind();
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

Trials::Trials(const Module& original, absl::Span<const Literal> arguments,
               const SearchOptions& options)
    : module_(original),
      runner_(original, WithoutCache(options.compile), options.run),
      searched_{{arguments.begin(), arguments.end()}},
      second_{{options.validation_arguments.begin(), options.validation_arguments.end()}} {}

absl::Status Trials::RunOriginal(Inputs& inputs) {
  HLOJIT_ASSIGN_OR_RETURN(inputs.expected, runner_.Run(*original_, inputs.arguments));
  return absl::OkStatus();
}

absl::Status Trials::Start() {
  HLOJIT_ASSIGN_OR_RETURN(original_, Compile(module_, runner_.compile_options()));
  HLOJIT_RETURN_IF_ERROR(RunOriginal(searched_));
  if (!second_.arguments.empty()) HLOJIT_RETURN_IF_ERROR(RunOriginal(second_));
  return searched_.expected.size() > 1 ? FindNoiseResults() : absl::OkStatus();
}

// Any change to such a result is as large as the result, so it would keep all its sources wide.
absl::Status Trials::FindNoiseResults() {
  const DiagnoseOptions options = {.compile = runner_.compile_options(),
                                   .run = runner_.run_options()};
  Subject subject(module_, searched_.arguments, options);
  HLOJIT_RETURN_IF_ERROR(subject.Lower());
  Shadow shadow(runner_.run_options());
  HLOJIT_RETURN_IF_ERROR(shadow.Run(subject, ""));
  runner_.effects().Rewind();
  const std::map<int, double> errors = ErrorsOf(shadow.results());
  for (const auto& [index, tally] : shadow.results()) {
    if (!errors.contains(index)) noise_results_.push_back(index);
  }
  return absl::OkStatus();
}

absl::StatusOr<double> Trials::ErrorOf(const Executable& variant, const Inputs& inputs) {
  const absl::StatusOr<std::vector<Literal>> results =
      runner_.RunVariant(variant, inputs.arguments);
  if (absl::IsDeadlineExceeded(results.status())) return kInfinity;
  HLOJIT_RETURN_IF_ERROR(results.status());
  double error = 0;
  for (size_t i = 0; i < inputs.expected.size(); ++i) {
    if (std::ranges::count(noise_results_, i) > 0) continue;
    error = std::max(error, RelativeError(inputs.expected[i], (*results)[i]));
  }
  return error;
}

absl::StatusOr<double> Trials::ErrorOf(const Module& variant) {
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(variant, runner_.compile_options()));
  return ErrorOf(executable, searched_);
}

absl::Status Trials::Validate(const Executable& mixed, MixedModule& found) {
  found.has_own_validation = second_.arguments.empty();
  if (found.has_own_validation) {
    second_.arguments = Perturbed(searched_.arguments, runner_.run_options().seed);
    if (second_.arguments == searched_.arguments) return absl::OkStatus();
    // The module itself may fail on inputs that we have made up, or never end.
    absl::StatusOr<std::vector<Literal>> expected =
        runner_.RunVariant(*original_, second_.arguments);
    if (!expected.ok()) return absl::OkStatus();
    second_.expected = *std::move(expected);
  }
  HLOJIT_ASSIGN_OR_RETURN(found.validation_error, ErrorOf(mixed, second_));
  return absl::OkStatus();
}

absl::Status Trials::Finish(MixedModule& found) {
  HLOJIT_ASSIGN_OR_RETURN(const Executable mixed, Compile(found.module, runner_.compile_options()));
  found.noise_results = noise_results_;
  HLOJIT_RETURN_IF_ERROR(Validate(mixed, found));
  std::vector<Stopwatch> stopwatches;
  for (const Executable& executable : {*original_, mixed}) {
    HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, executable.Prepare(runner_.run_options()));
    stopwatches.emplace_back(std::move(call), searched_.arguments, executable.result_shapes());
  }
  for (int i = 0; i < (found.is_interrupted ? 1 : 9); ++i) {
    for (Stopwatch& stopwatch : stopwatches)
      HLOJIT_RETURN_IF_ERROR(stopwatch.Sample(runner_.effects()));
  }
  found.original_seconds = stopwatches[0].Median();
  found.mixed_seconds = stopwatches[1].Median();
  return absl::OkStatus();
}

}  // namespace hlojit
