// What `run` does with --devices.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/runtime/communicator.h"

namespace hlojit::cli {

// Loads MPI, and calls `work` as this process's rank. Fails unless there are `device_count` ranks.
absl::Status RunAsRank(int device_count, absl::FunctionRef<absl::Status(Communicator&)> work);

// Gives each of device 0's arrays a leading axis, with a slice from each device. It succeeds only
// if every device has come this far.
absl::Status GatherOnFirst(Communicator& communicator, std::vector<Literal>& arrays);

}  // namespace hlojit::cli
