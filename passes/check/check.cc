#include "hlojit/passes/check.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "hlojit/hlo/dynamic_results.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check/compare.h"

namespace hlojit {
namespace {

constexpr int64_t kShownElements = 8;

// A seeded input can make a loop endless, as infinity does to one that halves. These are the trips
// that a trial may take before it is dropped, and how many times more a pass may make of them.
constexpr int64_t kOrdinaryTrips = 1'000'000;
constexpr int64_t kSpecialTrips = 1'000;
constexpr int64_t kTripGrowth = 10;

absl::StatusOr<Module> Lowered(const Module& module) {
  Module copy = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunInterpreterPipeline(copy));
  return copy;
}

// Sums are left as they are written, or a pass that keeps their values would seem to change them
// whenever it hides one from sum widening.
absl::StatusOr<Module> LoweredAsWritten(const Module& module) {
  std::vector<std::string> names;
  for (const Pass& pass : ListPasses()) {
    if (pass.has(kForInterpreter) && !pass.has(kChangesValues)) names.emplace_back(pass.name);
  }
  Module copy = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RunPasses(copy, names));
  return copy;
}

// A result of a dynamic size may be smaller than it is declared.
bool FitsIn(const Shape& shape, const Shape& bounds) {
  return shape.type() == bounds.type() &&
         std::ranges::equal(shape.dims(), bounds.dims(), std::less_equal()) &&
         std::ranges::equal(shape.elements(), bounds.elements(), FitsIn);
}

std::string DescribeInputs(const Module& module, absl::Span<const Literal> arguments,
                           const Mismatch& mismatch) {
  std::string text;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Shape& shape = arguments[i].shape();
    absl::StrAppend(&text, "\nnote: input ", module.entry()->parameter(i)->name(), " = ",
                    shape.ToString(), " ", ToString(arguments[i], kShownElements));
    if (shape.is_array() && shape.element_count() > 1 && shape.dims() == mismatch.dims) {
      absl::StrAppend(&text, ", which is ", ElementText(arguments[i], mismatch.element),
                      " at that index");
    }
  }
  return text;
}

// Remembers what the module computed before the pass that is now running.
class PassChecker {
 public:
  PassChecker(std::vector<Pass> passes, CheckOptions options)
      : passes_(std::move(passes)), options_(std::move(options)) {}

  // Keeps the trials on which the module's loops end.
  absl::Status Start(const Module& module) {
    HLOJIT_ASSIGN_OR_RETURN(const Module lowered, Remember(module));
    const auto candidates = options_.arguments
                                ? std::vector<std::vector<Literal>>{*options_.arguments}
                                : MakeTrials(lowered, options_.seed);
    for (const std::vector<Literal>& arguments : candidates) {
      const bool is_ordinary = &arguments == &candidates.front();
      int64_t max_trips = is_ordinary ? kOrdinaryTrips : kSpecialTrips;
      if (options_.arguments) max_trips = INT64_MAX / kTripGrowth;
      const absl::StatusOr<Literal> result =
          Evaluate(*lowered.entry(), arguments, options_.handler, max_trips);
      if (absl::IsDeadlineExceeded(result.status())) continue;
      HLOJIT_RETURN_IF_ERROR(result.status());
      trials_.push_back({arguments, *result, max_trips * kTripGrowth, is_ordinary});
    }
    if (!trials_.empty()) return absl::OkStatus();
    return InvalidArgument(
        "the module's loops are too long to check on seeded inputs; give inputs");
  }

  absl::Status AfterPass(absl::string_view name, const Module& module, bool changed) {
    const auto blame = [&](const auto&... pieces) {
      return absl::FailedPreconditionError(absl::StrCat("pass '", name, "' ", pieces...));
    };
    if (!changed) {
      return ToString(module) == text_ ? absl::OkStatus()
                                       : blame("changed the module, but returned false");
    }
    const bool may_differ = std::ranges::find(passes_, name, &Pass::name)->has(kChangesValues);
    const Tolerance& tolerance = options_.tolerance;
    const bool needs_bound = may_differ && std::ranges::count(options_.trusted_passes, name) == 0;
    const bool is_bounded = needs_bound && (tolerance.rtol || tolerance.atol);
    if (needs_bound && !is_bounded && options_.on_unchecked) options_.on_unchecked(name);
    Comparer comparer = *std::move(comparer_);
    if (is_bounded) comparer.TolerateEverywhere();
    HLOJIT_ASSIGN_OR_RETURN(const Module lowered, Remember(module));
    for (Trial& trial : trials_) {
      const absl::StatusOr<Literal> result =
          Evaluate(*lowered.entry(), trial.arguments, options_.handler, trial.max_trips);
      if (!result.ok()) {
        return blame("leaves a module that does not run\n", result.status().message());
      }
      // Special inputs overflow and underflow, which no tolerance of a change in precision covers.
      const bool is_compared = !may_differ || (is_bounded && trial.is_ordinary);
      if (const auto mismatch =
              is_compared ? comparer.Compare(trial.result, *result) : std::nullopt) {
        return blame(
            may_differ ? "changes a result by more than the tolerance: " : "changes a result: ",
            mismatch->message, DescribeInputs(module, trial.arguments, *mismatch));
      }
      trial.result = *result;
    }
    return absl::OkStatus();
  }

 private:
  struct Trial {
    std::vector<Literal> arguments;
    Literal result;
    int64_t max_trips;
    bool is_ordinary;  // Or given by the user.
  };

  // Returns the module in a form to evaluate.
  absl::StatusOr<Module> Remember(const Module& module) {
    HLOJIT_ASSIGN_OR_RETURN(Module lowered, LoweredAsWritten(module));
    comparer_.emplace(lowered, options_.tolerance);
    text_ = ToString(module);
    return lowered;
  }

  std::vector<Pass> passes_;
  CheckOptions options_;
  std::vector<Trial> trials_;
  std::optional<Comparer> comparer_;
  std::string text_;
};

}  // namespace

absl::StatusOr<Literal> Interpret(const Module& module, absl::Span<const Literal> arguments,
                                  const ExternalOpHandler& handler) {
  HLOJIT_ASSIGN_OR_RETURN(const Module lowered, Lowered(module));
  HLOJIT_ASSIGN_OR_RETURN(const Literal result, Evaluate(*lowered.entry(), arguments, handler));
  return AsDeclared(module.entry()->root()->shape(), result);
}

absl::Status CompareResults(const Module& module, const Literal& expected, const Literal& actual,
                            const Tolerance& tolerance) {
  if (!FitsIn(expected.shape(), module.entry()->root()->shape())) {
    return InvalidArgument("the module returns ", module.entry()->root()->shape().ToString(),
                           ", not ", expected.shape().ToString());
  }
  if (expected == actual) return absl::OkStatus();
  HLOJIT_ASSIGN_OR_RETURN(const Module lowered, Lowered(module));
  const std::optional<Mismatch> mismatch = Comparer(lowered, tolerance).Compare(expected, actual);
  return mismatch ? absl::FailedPreconditionError(mismatch->message) : absl::OkStatus();
}

absl::StatusOr<PipelineOptions> WithChecking(const Module& module, PipelineOptions options,
                                             const CheckOptions& check) {
  const auto checker = std::make_shared<PassChecker>(ListPasses(options), check);
  HLOJIT_RETURN_IF_ERROR(checker->Start(module));
  options.after_pass = [checker, observer = std::move(options.after_pass)](
                           absl::string_view pass, const Module& after, bool changed,
                           double seconds) {
    if (observer) HLOJIT_RETURN_IF_ERROR(observer(pass, after, changed, seconds));
    return checker->AfterPass(pass, after, changed);
  };
  return options;
}

}  // namespace hlojit
