#include "hlojit/tools/cli/measurement.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

namespace hlojit::cli {
namespace {

std::string Duration(double seconds) {
  if (seconds >= 1) return absl::StrFormat("%.2f s", seconds);
  if (seconds >= 1e-3) return absl::StrFormat("%.2f ms", seconds * 1e3);
  if (seconds >= 1e-6) return absl::StrFormat("%.2f us", seconds * 1e6);
  return absl::StrFormat("%.1f ns", seconds * 1e9);
}

std::string Rate(const KernelProfile& kernel) {
  if (kernel.seconds <= 0) return "-";
  if (kernel.flops > 0) return absl::StrFormat("%.1f GFLOP/s", kernel.flops / kernel.seconds / 1e9);
  return absl::StrFormat("%.1f GB/s", kernel.bytes / kernel.seconds / 1e9);
}

std::string KernelTable(const std::vector<KernelProfile>& kernels) {
  constexpr size_t kSourcesShown = 4;
  if (kernels.empty()) return "\nno kernels: the whole program is inline code\n";
  double total = 0;
  int width = 6;
  for (const KernelProfile& kernel : kernels) {
    total += kernel.seconds;
    width = std::max<int>(width, kernel.name.size());
  }
  std::string text = absl::StrFormat("\n%-*s %10s %6s %9s %15s  %s\n", width, "kernel", "time",
                                     "share", "launches", "rate", "source");
  for (const KernelProfile& kernel : kernels) {
    const size_t shown = std::min(kernel.sources.size(), kSourcesShown);
    absl::StrAppendFormat(
        &text, "%-*s %10s %5.1f%% %9g %15s  %s%s\n", width, kernel.name, Duration(kernel.seconds),
        total > 0 ? 100 * kernel.seconds / total : 0, kernel.launches, Rate(kernel),
        absl::StrJoin(kernel.sources.begin(), kernel.sources.begin() + shown, " "),
        shown < kernel.sources.size() ? " ..." : "");
  }
  return text;
}

std::string StageTable(absl::string_view title, const std::vector<StageTime>& stages) {
  std::string text = absl::StrFormat("\n%-32s %10s\n", title, "time");
  for (const StageTime& stage : stages) {
    absl::StrAppendFormat(&text, "%-32s %10s\n", stage.name, Duration(stage.seconds));
  }
  return text;
}

llvm::json::Array StageArray(const std::vector<StageTime>& stages) {
  llvm::json::Array array;
  for (const StageTime& stage : stages) {
    array.push_back(llvm::json::Object{{"name", stage.name}, {"seconds", stage.seconds}});
  }
  return array;
}

llvm::json::Array KernelArray(const std::vector<KernelProfile>& kernels) {
  llvm::json::Array array;
  for (const KernelProfile& kernel : kernels) {
    array.push_back(llvm::json::Object{{"name", kernel.name},
                                       {"launches", kernel.launches},
                                       {"seconds", kernel.seconds},
                                       {"bytes", kernel.bytes},
                                       {"flops", kernel.flops},
                                       {"sources", kernel.sources}});
  }
  return array;
}

}  // namespace

std::string ToText(const Measurement& measurement) {
  std::string text = absl::StrFormat(
      "compile      %s\n"
      "run          %s (median of %d calls on %d thread%s; fastest %s)\n"
      "temporaries  %d bytes\n",
      Duration(measurement.compile_seconds), Duration(measurement.run_seconds), measurement.calls,
      measurement.threads, measurement.threads == 1 ? "" : "s", Duration(measurement.min_seconds),
      measurement.temp_bytes);
  if (!measurement.has_profile) return text;
  return absl::StrCat(text, KernelTable(measurement.kernels),
                      StageTable("compile stage", measurement.stages),
                      StageTable("pass", measurement.passes));
}

std::string ToJson(const Measurement& measurement) {
  llvm::json::Object object{
      {"compile_seconds", measurement.compile_seconds}, {"run_seconds", measurement.run_seconds},
      {"min_seconds", measurement.min_seconds},         {"calls", measurement.calls},
      {"temp_bytes", measurement.temp_bytes},           {"threads", measurement.threads}};
  if (measurement.has_profile) {
    object["kernels"] = KernelArray(measurement.kernels);
    object["compile_stages"] = StageArray(measurement.stages);
    object["passes"] = StageArray(measurement.passes);
  }
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(std::move(object)) << "\n";
  return text;
}

}  // namespace hlojit::cli
