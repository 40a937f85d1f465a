#include "hlojit/passes/pipeline.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/cpu_passes.h"

namespace hlojit {
namespace {

// A round undoes one level of nesting, and real modules settle within three.
constexpr int kMaxRounds = 8;

// `error` with a note, keeping its place in the source.
absl::Status WithNote(const absl::Status& error, absl::string_view note) {
  absl::Status noted(error.code(), absl::StrCat(error.message(), "\nnote: ", note));
  error.ForEachPayload(
      [&](absl::string_view url, const absl::Cord& payload) { noted.SetPayload(url, payload); });
  return noted;
}

// The parameters, and then the result.
Shape SignatureOf(const Module& module) {
  const Computation& entry = *module.entry();
  return Shape::Tuple({TupleOfShapes(entry.parameters()), entry.root()->shape()});
}

// Callers size their buffers by the module that they gave.
absl::Status CheckSignature(const Shape& before, const Module& module) {
  const Shape after = SignatureOf(module);
  if (after == before) return absl::OkStatus();
  const auto text = [](const Shape& s) {
    return absl::StrCat(s.elements()[0].ToString(), " -> ", s.elements()[1].ToString());
  };
  return Locate(absl::FailedPreconditionError(absl::StrCat(
                    "the entry's signature has changed from ", text(before), " to ", text(after))),
                module.source(), {});
}

// A pass, with the options that the user gave it.
struct Request {
  Pass pass;
  PassOptions options;
};

class Runner {
 public:
  Runner(Module& module, const PipelineOptions& options)
      : module_(module), options_(options), known_(ListPasses(options)) {}

  // Refuses bad options before any pass has run.
  absl::Status Configure() {
    for (const Pass& extra : options_.extra_passes) {
      if (std::ranges::count(known_, extra.name, &Pass::name) > 1) {
        return InvalidArgument("two passes are named '", extra.name, "'");
      }
    }
    for (const std::string& name : options_.disabled_passes) {
      HLOJIT_ASSIGN_OR_RETURN(const Pass pass, Find(name));
      if (pass.has(kRequired)) {
        return InvalidArgument("pass '", name, "' cannot be disabled: later stages depend on it");
      }
    }
    for (const std::string& text : options_.pass_options) {
      HLOJIT_ASSIGN_OR_RETURN(const Request request, Parse(text));
      settings_[request.pass.name] = request.options;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Request> Parse(absl::string_view text) {
    const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
    HLOJIT_ASSIGN_OR_RETURN(const Pass pass, Find(parts[0]));
    Request request{pass, settings_[pass.name]};
    for (const absl::string_view part : absl::MakeSpan(parts).subspan(1)) {
      const size_t equals = part.find('=');
      if (equals == absl::string_view::npos) {
        return InvalidArgument("expected ", pass.name, ":KEY=VALUE, found '", text, "'");
      }
      request.options.Set(std::string(part.substr(0, equals)),
                          std::string(part.substr(equals + 1)));
    }
    return request;
  }

  absl::Status Run(Request request) {
    const absl::string_view name = request.pass.name;
    const auto start = std::chrono::steady_clock::now();
    const absl::StatusOr<bool> changed =
        ExceptionsToStatus([&] { return request.pass.run(module_, request.options); });
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (const absl::Status status =
            changed.ok() ? request.options.CheckAllTaken() : changed.status();
        !status.ok()) {
      return WithNote(status, absl::StrCat("in pass '", name, "'"));
    }
    if (*changed) ++version_;
    if (*changed || IsUsers(request.pass)) {
      if (const absl::Status status = Verify(module_); !status.ok()) {
        return WithNote(status, absl::StrCat("pass '", name, "' left the module ill-formed"));
      }
    }
    version_after_[name] = version_;
    return options_.after_pass ? options_.after_pass(name, module_, *changed, elapsed.count())
                               : absl::OkStatus();
  }

  absl::Status RunInOrder(absl::Span<const Pass> passes) {
    while (!passes.empty()) {
      const size_t repeating =
          std::ranges::find_if(passes, [](const Pass& pass) { return !pass.has(kRepeats); }) -
          passes.begin();
      HLOJIT_RETURN_IF_ERROR(repeating > 0 ? RunRounds(passes.first(repeating))
                                           : RunInPipeline(passes[0]));
      passes.remove_prefix(std::max<size_t>(repeating, 1));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Pass> Find(absl::string_view name) const {
    const auto found = std::ranges::find(known_, name, &Pass::name);
    if (found != known_.end()) return *found;
    const auto append_name = [](std::string* out, const Pass& pass) {
      absl::StrAppend(out, pass.name);
    };
    return InvalidArgument("there is no pass '", name, "'\nnote: the passes are ",
                           absl::StrJoin(known_, ", ", append_name));
  }

  bool IsUsers(const Pass& pass) const {
    return std::ranges::count(options_.extra_passes, pass.name, &Pass::name) > 0;
  }

  absl::Status RunInPipeline(const Pass& pass) {
    if (IsUsers(pass)) return RunUsersPass(pass);
    HLOJIT_RETURN_IF_ERROR(Run({pass, settings_[pass.name]}));
    if (pass.has(kRequired) || pass.has(kForInterpreter)) lowerings_.push_back({pass, form_});
    const std::optional<Form> reached = FormAfter(pass.name);
    if (!reached) return absl::OkStatus();
    form_ = *reached;
    const absl::Status status = VerifyForm(module_, form_);
    return status.ok() ? status
                       : WithNote(status, absl::StrCat("this is a bug in hlojit, in pass '",
                                                       pass.name, "' or one before it"));
  }

  // Such a pass may make any valid HLO, such as a call after calls were inlined, or a bf16 add
  // after those were widened. So the lowerings before it run again. Fusion cannot: it would undo
  // the work of a pass that was placed after it.
  absl::Status RunUsersPass(const Pass& pass) {
    const Shape signature = SignatureOf(module_);
    const int version_before = version_;
    HLOJIT_RETURN_IF_ERROR(Run({pass, settings_[pass.name]}));
    absl::Status status;
    if (version_ != version_before && form_ != Form::kFused) status = LowerAgain();
    if (status.ok()) status = CheckSignature(signature, module_);
    if (status.ok()) status = VerifyForm(module_, form_);
    version_after_[pass.name] = version_;
    if (status.ok()) return status;
    return WithNote(
        status, absl::StrCat(
                    "the cause is pass '", pass.name, "'",
                    form_ == Form::kFused ? "; before 'fuse', a pass may make any valid HLO" : ""));
  }

  absl::Status LowerAgain() {
    for (const auto& [lowering, form_before] : lowerings_) {
      // Removing mixed precision once more would widen the operands of 16-bit products for nothing.
      if (form_before == Form::kCore && VerifyForm(module_, Form::kNormal).ok()) continue;
      HLOJIT_RETURN_IF_ERROR(Run({lowering, settings_[lowering.name]}));
    }
    return absl::OkStatus();
  }

  // A pass runs again only if another has changed the module since it last ran.
  absl::Status RunRounds(absl::Span<const Pass> passes) {
    for (int round = 0; round < kMaxRounds; ++round) {
      for (const Pass& pass : passes) {
        if (version_after_[pass.name] == version_) continue;
        HLOJIT_RETURN_IF_ERROR(RunInPipeline(pass));
      }
    }
    return absl::OkStatus();
  }

  Module& module_;
  const PipelineOptions& options_;
  std::vector<Pass> known_;
  absl::flat_hash_map<absl::string_view, PassOptions> settings_;
  Form form_ = Form::kAsWritten;
  // The passes so far that later ones depend on, each with the form that was reached before it.
  std::vector<std::pair<Pass, Form>> lowerings_;
  int version_ = 1;  // Counts the passes that changed the module.
  absl::flat_hash_map<absl::string_view, int> version_after_;
};

absl::Status Place(Pass extra, std::vector<Pass>& passes) {
  const Placement& placement = extra.placement;
  if (placement.pass.empty()) return absl::OkStatus();
  const auto anchor = std::ranges::find(passes, placement.pass, &Pass::name);
  if (anchor == passes.end()) {
    return InvalidArgument("pass '", extra.name, "' goes ", placement.before ? "before" : "after",
                           " '", placement.pass, "', which is not in the pipeline");
  }
  extra.flags |= anchor->flags & kRepeats;  // Or it would cut the round in two.
  passes.insert(placement.before ? anchor : anchor + 1, extra);
  return absl::OkStatus();
}

absl::Status RunPipeline(Module& module, const PipelineOptions& options, bool for_interpreter) {
  Runner runner(module, options);
  HLOJIT_RETURN_IF_ERROR(runner.Configure());
  std::vector<Pass> passes(CpuPasses().begin(), CpuPasses().end());
  for (const Pass& extra : options.extra_passes) HLOJIT_RETURN_IF_ERROR(Place(extra, passes));
  std::erase_if(passes, [&](const Pass& pass) {
    return (for_interpreter && !pass.has(kForInterpreter)) ||
           (pass.has(kFastMathOnly) && !options.fast_math) ||
           std::ranges::count(options.disabled_passes, pass.name) > 0;
  });
  const DefaultFloatEnvironment environment;
  return runner.RunInOrder(passes);
}

}  // namespace

absl::Status RunCpuPipeline(Module& module, const PipelineOptions& options) {
  return RunPipeline(module, options, /*for_interpreter=*/false);
}

absl::Status RunInterpreterPipeline(Module& module, const PipelineOptions& options) {
  return RunPipeline(module, options, /*for_interpreter=*/true);
}

absl::Status RunPasses(Module& module, absl::Span<const std::string> names,
                       const PipelineOptions& options) {
  Runner runner(module, options);
  HLOJIT_RETURN_IF_ERROR(runner.Configure());
  std::vector<Request> requests;
  for (const std::string& name : names) {
    HLOJIT_ASSIGN_OR_RETURN(Request request, runner.Parse(name));
    if (std::ranges::count(options.disabled_passes, request.pass.name) == 0) {
      requests.push_back(std::move(request));
    }
  }
  const DefaultFloatEnvironment environment;
  for (Request& request : requests) HLOJIT_RETURN_IF_ERROR(runner.Run(std::move(request)));
  return absl::OkStatus();
}

std::vector<Pass> ListPasses(const PipelineOptions& options) {
  std::vector<Pass> passes;
  for (const Pass& pass : CpuPasses()) {
    if (std::ranges::count(passes, pass.name, &Pass::name) == 0) passes.push_back(pass);
  }
  passes.insert(passes.end(), options.extra_passes.begin(), options.extra_passes.end());
  return passes;
}

}  // namespace hlojit
