#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/buffer.h"
#include "hlojit/runtime/call_state.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/common.h"
#include "hlojit/tools/cli/measurement.h"
#include "hlojit/tools/inspect/dump.h"

namespace hlojit::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Shorter calls are timed in batches, so that reading the clock costs under 0.1%.
constexpr double kMinSampleSeconds = 50e-6;
constexpr int kMinSamples = 3;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The arguments and results of every call.
class CallBuffers {
 public:
  absl::Status Allocate(const std::vector<Literal>& arguments, const std::vector<Shape>& results) {
    for (const Literal& leaf : Literal::Tuple(arguments).Leaves()) {
      HLOJIT_ASSIGN_OR_RETURN(owned_.emplace_back(), AllocateBuffer(leaf.shape().byte_size()));
      std::memcpy(owned_.back().get(), leaf.data(), leaf.shape().byte_size());
      arguments_.push_back(owned_.back().get());
    }
    for (const Shape& shape : results) {
      HLOJIT_ASSIGN_OR_RETURN(owned_.emplace_back(), AllocateBuffer(shape.byte_size()));
      results_.push_back(owned_.back().get());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<double> TimeCalls(PreparedCall& call, int64_t count) const {
    const Clock::time_point start = Clock::now();
    for (int64_t i = 0; i < count; ++i) HLOJIT_RETURN_IF_ERROR(call.Run(arguments_, results_));
    return SecondsSince(start);
  }

 private:
  std::vector<Buffer> owned_;
  std::vector<const void*> arguments_;
  std::vector<void*> results_;
};

absl::Status MeasureCalls(PreparedCall& call, const CallBuffers& buffers, double duration,
                          Measurement& measurement) {
  HLOJIT_RETURN_IF_ERROR(buffers.TimeCalls(call, 1).status());  // Brings in pages and caches.
  std::vector<double> samples;
  int64_t batch = 1;
  for (const auto start = Clock::now();
       samples.size() < kMinSamples || SecondsSince(start) < duration;) {
    HLOJIT_ASSIGN_OR_RETURN(const double seconds, buffers.TimeCalls(call, batch));
    if (seconds < kMinSampleSeconds) {
      batch *= 2;
      continue;
    }
    samples.push_back(seconds / batch);
    measurement.calls += batch;
  }
  std::ranges::sort(samples);
  measurement.min_seconds = samples.front();
  measurement.run_seconds = samples[samples.size() / 2];
  measurement.temp_bytes = call.scratch_bytes();
  measurement.threads = call.thread_count();
  return absl::OkStatus();
}

// The lines of the user's program where the producer recorded them, and otherwise the module's.
std::vector<std::string> SourceLines(const KernelDescription& kernel, const Module& module) {
  std::map<std::string, std::set<int>> lines_by_file;
  for (const std::shared_ptr<const Origin>& origin : kernel.origins) {
    if (origin == nullptr) continue;
    if (!origin->metadata.source_file.empty()) {
      lines_by_file[origin->metadata.source_file].insert(origin->metadata.source_line);
    } else if (origin->range.line > 0) {
      lines_by_file[module.source().name].insert(origin->range.line);
    }
  }
  std::vector<std::string> sources;
  for (const auto& [file, lines] : lines_by_file) {
    const std::string name =
        absl::Utf8SafeCHexEscape(std::filesystem::path(file).filename().string());
    for (const int first : lines) {
      if (lines.contains(first - 1)) continue;
      int last = first;
      while (lines.contains(last + 1)) ++last;
      sources.push_back(
          absl::StrCat(name, ":", first, last > first ? absl::StrCat("-", last) : ""));
    }
  }
  return sources;
}

// In calls of their own, since timing each kernel slows the program.
absl::StatusOr<std::vector<KernelProfile>> ProfileKernels(const Options& options,
                                                          const Module& module,
                                                          const Executable& executable,
                                                          const CallBuffers& buffers) {
  const std::vector<KernelDescription>& kernels = executable.program().kernels;
  std::vector<KernelTime> times(kernels.size());
  HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, executable.Prepare(MakeRunOptions(options)));
  call.state().profile = times.data();
  HLOJIT_RETURN_IF_ERROR(buffers.TimeCalls(call, 1).status());
  std::ranges::fill(times, KernelTime{});
  int64_t calls = 0;
  for (const auto start = Clock::now(); calls == 0 || SecondsSince(start) < options.seconds;
       ++calls) {
    HLOJIT_RETURN_IF_ERROR(buffers.TimeCalls(call, 1).status());
  }
  std::vector<KernelProfile> profiles;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const double launches = static_cast<double>(times[i].launches) / calls;
    profiles.push_back({.name = kernels[i].name,
                        .launches = launches,
                        .seconds = times[i].nanoseconds * 1e-9 / calls,
                        .bytes = kernels[i].bytes * launches,
                        .flops = kernels[i].flops * launches,
                        .sources = SourceLines(kernels[i], module)});
  }
  std::ranges::sort(profiles, std::greater(), &KernelProfile::seconds);
  return profiles;
}

void AddTime(std::vector<StageTime>& stages, absl::string_view name, double seconds) {
  auto stage = std::ranges::find(stages, name, &StageTime::name);
  if (stage == stages.end()) stage = stages.insert(stage, {std::string(name)});
  stage->seconds += seconds;
}

absl::StatusOr<Executable> MeasureCompile(const Module& module, CompileOptions compile,
                                          Measurement& measurement) {
  if (measurement.has_profile) {
    compile.report_time = [&](absl::string_view stage, double seconds) {
      AddTime(measurement.stages, stage, seconds);
    };
    compile.pipeline.after_pass = [&, others = compile.pipeline.after_pass](
                                      absl::string_view pass, const Module& after, bool changed,
                                      double seconds) {
      AddTime(measurement.passes, pass, seconds);
      return others ? others(pass, after, changed, seconds) : absl::OkStatus();
    };
  }
  const Clock::time_point start = Clock::now();
  absl::StatusOr<Executable> executable = Compile(module, compile);
  measurement.compile_seconds = SecondsSince(start);
  return executable;
}

}  // namespace

absl::Status BenchCommand(const Options& options) {
  HLOJIT_ASSIGN_OR_RETURN(CompileOptions compile, MakeCompileOptions(options));
  compile.donations.emplace();  // Every call is to see the same arguments.
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ReadSimulatedModule(options));
  Measurement measurement = {.has_profile = options.profile};
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable,
                          MeasureCompile(module, compile, measurement));
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Literal> arguments, ReadArguments(options, module));
  CallBuffers buffers;
  HLOJIT_RETURN_IF_ERROR(buffers.Allocate(arguments, executable.result_shapes()));
  HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, executable.Prepare(MakeRunOptions(options)));
  HLOJIT_RETURN_IF_ERROR(MeasureCalls(call, buffers, options.seconds, measurement));
  if (options.profile) {
    HLOJIT_ASSIGN_OR_RETURN(measurement.kernels,
                            ProfileKernels(options, module, executable, buffers));
  }
  if (!options.dump_dir.empty()) {
    // In a compilation of its own, since dumping takes longer than compiling.
    HLOJIT_RETURN_IF_ERROR(
        WithDump(options.dump_dir, module, compile,
                 [&](const CompileOptions& dumping) { return Compile(module, dumping).status(); }));
  }
  return WriteOutput(options, options.json ? ToJson(measurement) : ToText(measurement));
}

}  // namespace hlojit::cli
