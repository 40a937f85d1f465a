// A client and its devices. All are this process and its one thread pool: a device is a place in a
// partitioned program, and a memory only a label on a buffer.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/pjrt/abi.h"
#include "hlojit/tools/pjrt/settings.h"

namespace hlojit::pjrt {

// The first is the default.
inline constexpr std::array<absl::string_view, 3> kMemoryKinds = {"device", "pinned_host",
                                                                  "unpinned_host"};

// Its position in kMemoryKinds. An empty name means the default.
absl::StatusOr<int> MemoryKindNamed(absl::string_view name);

struct Memory {
  Device* device;
  int32_t kind;
  std::string name;
};

struct Device {
  int32_t id;
  std::string name;
  std::string short_name;
  std::array<Memory*, kMemoryKinds.size()> memories;
};

// It does not change once it is made.
struct Client {
  absl::StatusOr<Device*> FindDevice(int64_t id) const;

  Settings settings;
  std::string version;
  std::vector<Device*> devices;
  std::vector<Memory*> memories;
  std::deque<Device> owned_devices;
  std::deque<Memory> owned_memories;
};

}  // namespace hlojit::pjrt
