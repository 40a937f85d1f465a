// How many processors the system lets this process use.
#pragma once

#include <string>

namespace hlojit {

// The processors that the calling thread may run on.
int AffinityCpuCount();

// The tightest quota on the process's cgroups (version 1 or 2) and their ancestors, rounded up to
// whole processors; INT_MAX if there is none. `membership_file` is in the form of
// /proc/self/cgroup.
int CgroupCpuLimit(const std::string& membership_file, const std::string& mount_point);

}  // namespace hlojit
