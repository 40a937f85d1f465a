#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/tools/pjrt/client.h"

namespace hlojit::pjrt {

// What a CompileOptionsProto asks for.
struct Request {
  static absl::StatusOr<Request> Read(absl::string_view bytes, const Client& client);

  // The serialized DeviceAssignmentProto of `devices`.
  std::string Assignment() const;

  std::string bytes;
  int64_t replicas = 1;
  int64_t partitions = 1;
  bool is_unpartitioned = false;  // The program may be written for whole arrays.
  std::vector<Device*> devices;   // By replica, and then by partition.
  Settings settings;
};

}  // namespace hlojit::pjrt
