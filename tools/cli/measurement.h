// What `bench` finds, and its reports.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hlojit::cli {

struct StageTime {
  std::string name;
  double seconds = 0;
};

// Of one call of the program, over all launches of the kernel.
struct KernelProfile {
  std::string name;
  double launches = 0;
  double seconds = 0;
  double bytes = 0;
  double flops = 0;
  std::vector<std::string> sources;  // Each is FILE:LINE, or FILE:FIRST-LAST.
};

struct Measurement {
  double compile_seconds = 0;
  double run_seconds = 0;  // The median.
  double min_seconds = 0;
  int64_t calls = 0;
  int64_t temp_bytes = 0;
  int threads = 0;

  bool has_profile = false;
  std::vector<StageTime> stages;
  std::vector<StageTime> passes;       // Within one of the stages.
  std::vector<KernelProfile> kernels;  // The slowest first.
};

std::string ToText(const Measurement& measurement);
std::string ToJson(const Measurement& measurement);

}  // namespace hlojit::cli
