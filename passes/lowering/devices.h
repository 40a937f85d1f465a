// Which devices a module runs on, and which of them meet in each collective.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

// replica_count times num_partitions; or 1 if no instruction that runs depends on the devices.
int64_t DeviceCount(const Module& module);

// Returns InvalidArgument if the module states another count. One that states none, as XLA's protos
// do not, gets the replicas and partitions under which its collectives make sense.
absl::Status AssignDevices(Module& module, int count);

// Groups of devices, which between them list each device once.
struct DeviceGroups {
  std::vector<DimVector> groups;
  // By device. A broadcast or a permutation may leave some out, and those get zeros.
  DimVector receives;

  int64_t largest_size() const;
};

// In a collective-permute's groups, each member sends to the next, and the last to the first.
// Returns InvalidArgument if the attributes do not fit the devices or the shapes.
absl::StatusOr<DeviceGroups> GroupsOf(const Instruction& collective, const Module::Config& config);

}  // namespace hlojit
