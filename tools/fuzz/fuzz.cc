#include "hlojit/tools/fuzz/fuzz.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_replace.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/tools/fuzz/generator.h"
#include "hlojit/tools/fuzz/random.h"
#include "hlojit/tools/fuzz/settings.h"
#include "hlojit/tools/shrink/faults.h"
#include "hlojit/tools/shrink/isolation.h"
#include "hlojit/tools/shrink/jit_check.h"

namespace hlojit::fuzz {
namespace {

// Modules share a process, since starting one costs about as much as checking a module.
constexpr int64_t kBatchSize = 20;
constexpr int kSecondsPerCheck = 120;

// The processors whose code this one can run; empty means this one.
std::vector<std::string> RunnableCpus() {
  std::vector<std::string> cpus = {"", ""};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) cpus.emplace_back("x86-64-v2");
  if (__builtin_cpu_supports("avx512vl")) cpus.insert(cpus.end(), {"x86-64-v3", "x86-64-v4"});
#endif
  return cpus;
}

// All that follows from one seed.
class Case {
 public:
  Case(uint64_t seed, bool passes_only)
      : seed_(seed), passes_only_(passes_only), generated_(Generate(seed)) {
    Random random(~seed);
    jit_.compile.cpu = random.From(RunnableCpus());
    jit_.compile.threads = jit_.run.threads = random.Of({1, 2, 3, 7});
    jit_.run.seed = seed;
    jit_.compile.fast_math = generated_.fast_math;
    if (random.OneIn(3)) jit_.other_machine = RandomMachine(random);
    has_users_pass_ = random.OneIn(6);
    if (random.OneIn(6)) AddPassThatMergesFusions(random, jit_.compile.pipeline);
  }

  absl::Status Check() const {
    return Check(generated_.module, /*special=*/!generated_.twin, generated_.tolerance);
  }

  // Nothing if the check passes.
  std::optional<std::string> ShrunkFailure() const {
    const absl::Status status = RunIsolated([&] { return Check(); }, kSecondsPerCheck);
    if (status.ok()) return std::nullopt;
    // A smaller module would need a twin of its own.
    if (generated_.twin) return Report(generated_.module, status.message());
    // Shrinking can make a sum inexact, so the most forgiving check that shows the fault is best.
    const std::optional<Fault> fault = ShrinkFirstFault(
        generated_.module,
        {[&](const Module& m) { return Check(m, /*special=*/false, {}); },
         [&](const Module& m) { return Check(m, /*special=*/true, {}); },
         [&](const Module& m) { return Check(m, /*special=*/true, generated_.tolerance); }},
        kSecondsPerCheck);
    if (!fault) return Report(generated_.module, "fails only now and then");
    return Report(fault->module, fault->error.message());
  }

  std::string Report(const Module& module, absl::string_view message) const {
    return absl::StrCat("// ", absl::StrReplaceAll(message, {{"\n", "\n// "}}), "\n// --seed ",
                        seed_, " --threads ", jit_.run.threads,
                        jit_.compile.cpu.empty() ? "" : " --cpu ", jit_.compile.cpu,
                        jit_.compile.fast_math ? " --fast-math\n" : "\n", ToString(module));
  }

 private:
  absl::Status Check(const Module& module, bool special, const Tolerance& tolerance) const {
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    std::vector<std::vector<Literal>> trials = {MakeInputs(module, seed_, InputKind::kOrdinary)};
    if (special) trials.push_back(MakeInputs(module, seed_, InputKind::kSpecial));
    JitCheck check = jit_;
    check.tolerance = tolerance;
    if (generated_.twin) check.twin = &*generated_.twin;
    Random random(seed_);
    if (has_users_pass_) AddPassBeforeFusion(random, module, check.compile.pipeline);
    if (!passes_only_) return CheckJit(module, trials, check);
    // Two sums that are each within the bound may be twice as far from each other.
    if (generated_.twin && tolerance.rtol) check.tolerance.rtol = 2 * *tolerance.rtol;
    HLOJIT_ASSIGN_OR_RETURN(
        const PipelineOptions checked,
        WithChecking(module, {}, {trials.back(), seed_, check.tolerance, RoutineHandler(seed_)}));
    Module optimized = module.Clone();
    return RunCpuPipeline(optimized, checked);
  }

  uint64_t seed_;
  bool passes_only_;
  bool has_users_pass_;
  Generated generated_;
  JitCheck jit_;
};

absl::Status CheckBatch(uint64_t first, int64_t count, bool passes_only) {
  for (int64_t i = 0; i < count; ++i) HLOJIT_RETURN_IF_ERROR(Case(first + i, passes_only).Check());
  return absl::OkStatus();
}

}  // namespace

int64_t Fuzz(const FuzzOptions& options,
             const std::function<void(uint64_t seed, const std::string& text)>& report) {
  int64_t passed = 0;
  int64_t failed = 0;
  for (int64_t done = 0; done < options.count && failed < options.max_failures;
       done += kBatchSize) {
    const uint64_t first = options.first_seed + done;
    const int64_t count = std::min(kBatchSize, options.count - done);
    const absl::Status batch = RunIsolated(
        [&] { return CheckBatch(first, count, options.passes_only); }, kSecondsPerCheck);
    if (batch.ok()) {
      passed += count;
      continue;
    }
    const int64_t failed_before = failed;
    for (int64_t i = 0; i < count && failed < options.max_failures; ++i) {
      const std::optional<std::string> text = Case(first + i, options.passes_only).ShrunkFailure();
      if (text) report(first + i, *text);
      ++(text ? failed : passed);
    }
    if (failed == failed_before) {
      report(first,
             absl::StrCat("// The ", count, " seeds from ", first,
                          " failed in one process, but none alone: ", batch.message(), "\n"));
      ++failed;
      --passed;
    }
  }
  return passed;
}

}  // namespace hlojit::fuzz
