// How the devices of a partitioned program reach each other. See docs/devices.md.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"

namespace hlojit {

// One device's part in moving blocks of bytes within a group. Reductions are compiled code on top
// of this, so the choice of communicator changes no bit.
struct Exchange {
  // What `receive` gets on the group's member number m.
  enum class Pattern : uint8_t {
    kAllGather,  // Each member's block.
    kAllToAll,   // Block m of each member, which sends as many blocks as there are members.
    kBroadcast,  // Member 0's block.
    kGather,     // As kAllGather if m is 0, and otherwise nothing.
    kRotate,     // The block of member m - 1, or of the last member if m is 0.
  };

  Pattern pattern;
  absl::Span<const int> group;  // Device numbers, this one among them.
  int64_t block_bytes;
  const void* send;
  void* receive;  // Does not overlap `send`.
};

// One device's link to the others. One thread at a time may use it. All devices have to make the
// same runs, in the same order. Once any has failed, every later call fails on all of them.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int device() const = 0;  // From 0 to device_count() - 1.
  virtual int device_count() const = 0;

  // Returns when this device's buffers are free again. Fails, and does not go on waiting, if a
  // member has called Finish or has come with another exchange.
  virtual absl::Status Run(const Exchange& exchange) = 0;

  // Waits until every device has called it. Returns the failure of an earlier call, or else
  // `status` if that is an error, or else another device's error. Each run of an executable ends
  // with this. A device that cannot make a run that the others make calls it instead.
  virtual absl::Status Finish(absl::Status status) = 0;
};

// Calls `work` for each of `device_count` devices at once: for device 0 on this thread, and for the
// others on threads of their own. A communicator lasts until its `work` returns. If any `work`
// fails or throws, the others' runs fail too. Returns the error as device 0 learns it.
absl::Status RunOnThreads(int device_count, absl::FunctionRef<absl::Status(Communicator&)> work);

}  // namespace hlojit
