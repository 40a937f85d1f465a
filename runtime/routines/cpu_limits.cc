#include "hlojit/runtime/routines/cpu_limits.h"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>

namespace hlojit {
namespace {

// A group without a quota has the word "max" in version 2, and -1 in version 1.
int GroupLimit(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream both(folder + "/cpu.max"); both) {
    both >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

int AffinityCpuCount() {
  cpu_set_t sets[8];  // The kernel supports at most 8192 processors, and one set holds 1024.
  if (sched_getaffinity(0, sizeof(sets), sets) != 0) return 1;
  return CPU_COUNT_S(sizeof(sets), sets);
}

int CgroupCpuLimit(const std::string& membership_file, const std::string& mount_point) {
  int limit = INT_MAX;
  std::ifstream lines(membership_file);
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = is_version_2 ? mount_point : mount_point + "/cpu";
    limit = std::min(limit, GroupLimit(root));
    for (; group.size() > 1 && group[0] == '/'; group.resize(group.rfind('/'))) {
      limit = std::min(limit, GroupLimit(root + group));
    }
  }
  return limit;
}

}  // namespace hlojit
