#include "hlojit/passes/check.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/check/compare.h"

namespace hlojit {
namespace {

constexpr int64_t kShownElements = 8;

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
  PassChecker(std::vector<Pass> passes, CheckOptions options, const Module& module)
      : passes_(std::move(passes)),
        options_(std::move(options)),
        trials_(options_.arguments ? std::vector<std::vector<Literal>>{*options_.arguments}
                                   : MakeTrials(module, options_.seed)) {}

  absl::Status Record(const Module& module) {
    HLOJIT_ASSIGN_OR_RETURN(const Module lowered, LoweredAsWritten(module));
    results_.clear();
    for (const std::vector<Literal>& arguments : trials_) {
      HLOJIT_ASSIGN_OR_RETURN(Literal result,
                              Evaluate(*lowered.entry(), arguments, options_.handler));
      results_.push_back(std::move(result));
    }
    comparer_.emplace(lowered, options_.tolerance);
    text_ = ToString(module);
    return absl::OkStatus();
  }

  absl::Status AfterPass(absl::string_view name, const Module& module, bool changed) {
    if (!changed) {
      if (ToString(module) == text_) return absl::OkStatus();
      return absl::FailedPreconditionError(
          absl::StrCat("pass '", name, "' changed the module, but returned false"));
    }
    const std::vector<Literal> before = std::move(results_);
    const Comparer comparer = *std::move(comparer_);
    HLOJIT_RETURN_IF_ERROR(Record(module));
    if (std::ranges::find(passes_, name, &Pass::name)->has(kChangesValues)) return absl::OkStatus();
    for (size_t i = 0; i < trials_.size(); ++i) {
      if (const std::optional<Mismatch> mismatch = comparer.Compare(before[i], results_[i])) {
        return absl::FailedPreconditionError(
            absl::StrCat("pass '", name, "' changes a result: ", mismatch->message,
                         DescribeInputs(module, trials_[i], *mismatch)));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::vector<Pass> passes_;
  CheckOptions options_;
  std::vector<std::vector<Literal>> trials_;
  std::vector<Literal> results_;  // One for each trial.
  std::optional<Comparer> comparer_;
  std::string text_;
};

}  // namespace

absl::StatusOr<Literal> Interpret(const Module& module, absl::Span<const Literal> arguments,
                                  const ExternalOpHandler& handler) {
  HLOJIT_ASSIGN_OR_RETURN(const Module lowered, Lowered(module));
  return Evaluate(*lowered.entry(), arguments, handler);
}

absl::Status CompareResults(const Module& module, const Literal& expected, const Literal& actual,
                            const Tolerance& tolerance) {
  if (expected.shape() != module.entry()->root()->shape()) {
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
  const auto checker = std::make_shared<PassChecker>(ListPasses(options), check, module);
  HLOJIT_RETURN_IF_ERROR(checker->Record(module));
  options.after_pass = [checker, observer = std::move(options.after_pass)](
                           absl::string_view pass, const Module& after, bool changed,
                           double seconds) {
    if (observer) HLOJIT_RETURN_IF_ERROR(observer(pass, after, changed, seconds));
    return checker->AfterPass(pass, after, changed);
  };
  return options;
}

}  // namespace hlojit
