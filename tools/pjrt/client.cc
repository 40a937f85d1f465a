#include "hlojit/tools/pjrt/client.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "hlojit/tools/pjrt/functions.h"
#include "hlojit/version.h"

namespace hlojit::pjrt {
namespace {

// Under any other name JAX would lower for an unknown platform: with no callbacks, no donation and
// no LAPACK.
constexpr absl::string_view kPlatform = "cpu";
constexpr int kMaxDeviceCount = 2048;  // Each is a thread while a partitioned program runs.

std::string TextOf(const NamedValue& value) {
  switch (value.type) {
    case NamedValue::kText:
      return {value.text, value.size};
    case NamedValue::kInteger:
      return absl::StrCat(value.integer);
    case NamedValue::kIntegers:
      return absl::StrJoin(value.integers, value.integers + value.size, ",");
    case NamedValue::kFloat:
      return absl::StrCat(value.real);
    case NamedValue::kFlag:
      return value.flag ? "true" : "false";
  }
  return "";
}

void AddDevice(Client& client) {
  const auto id = static_cast<int32_t>(client.devices.size());
  Device& device = client.owned_devices.emplace_back(
      Device{id, absl::StrCat("CpuDevice(id=", id, ")"), absl::StrCat("cpu:", id)});
  client.devices.push_back(&device);
  for (int32_t kind = 0; kind < std::ssize(kMemoryKinds); ++kind) {
    device.memories[kind] = client.memories.emplace_back(&client.owned_memories.emplace_back(
        Memory{&device, kind, absl::StrCat(device.short_name, " ", kMemoryKinds[kind])}));
  }
}

// JAX's persistent cache has this in its key, so it names the settings that change the code.
std::string VersionOf(const Settings& settings) {
  return absl::StrCat("hlojit " HLOJIT_VERSION, settings.fast_math ? ", fast math" : "",
                      settings.flush_subnormals ? ", flushing subnormals" : "",
                      settings.plugin.empty() ? "" : ", with a pass plugin",
                      settings.dump_dir.empty() ? "" : ", dumping");
}

}  // namespace

absl::StatusOr<int> MemoryKindNamed(absl::string_view name) {
  const auto* found = name.empty() ? kMemoryKinds.begin() : std::ranges::find(kMemoryKinds, name);
  if (found != kMemoryKinds.end()) return static_cast<int>(found - kMemoryKinds.begin());
  return InvalidArgument("there is no memory of the kind '", absl::Utf8SafeCEscape(name), "'");
}

absl::StatusOr<Device*> Client::FindDevice(int64_t id) const {
  if (id >= 0 && id < std::ssize(devices)) return devices[id];
  return InvalidArgument("there is no device ", id, "; the client has ", devices.size());
}

absl::Status ClientCreate(call::ClientCreate& a) {
  auto client = std::make_unique<Client>();
  int device_count = 1;
  for (const NamedValue& option : absl::MakeSpan(a.options.data, a.options.size)) {
    const absl::string_view name = View(option.name);
    const std::string value = TextOf(option);
    if (name == "cpu_device_count") {
      if (!absl::SimpleAtoi(value, &device_count) || device_count < 1 ||
          device_count > kMaxDeviceCount) {
        return InvalidArgument("the number of devices has to be 1 to ", kMaxDeviceCount, ", not '",
                               absl::Utf8SafeCEscape(value), "'");
      }
    } else if (name == "num_nodes") {
      if (value != "1") return Unimplemented("hlojit's devices have to be in one process");
    } else if (name != "node_id") {
      HLOJIT_RETURN_IF_ERROR(client->settings.Set(name, value));
    }
  }
  HLOJIT_RETURN_IF_ERROR(client->settings.ToOptions().status());
  client->version = VersionOf(client->settings);
  while (std::ssize(client->devices) < device_count) AddDevice(*client);
  return Answer(a, client.release());
}

absl::Status ClientDestroy(call::ClientDestroy& a) {
  delete a.object;
  return absl::OkStatus();
}

absl::Status ClientLookupDevice(call::ClientLookupDevice& a) {
  HLOJIT_ASSIGN_OR_RETURN(a.result, a.object->FindDevice(a.key));
  return absl::OkStatus();
}

absl::Status ClientLookupAddressableDevice(call::ClientLookupAddressableDevice& a) {
  HLOJIT_ASSIGN_OR_RETURN(a.result, a.object->FindDevice(a.key));
  return absl::OkStatus();
}

absl::Status ClientDefaultDeviceAssignment(call::ClientDefaultDeviceAssignment& a) {
  const int64_t count = int64_t{a.replicas} * a.partitions;
  HLOJIT_RETURN_IF_ERROR(a.object->FindDevice(count - 1).status());
  if (a.size < count) return InvalidArgument("there is no room for ", count, " devices");
  std::iota(a.devices, a.devices + count, 0);
  return absl::OkStatus();
}

// clang-format off
absl::Status ClientPlatformName(call::ClientPlatformName& a) { return Answer(a, ListOf(kPlatform)); }
absl::Status ClientPlatformVersion(call::ClientPlatformVersion& a) { return Answer(a, ListOf(a.object->version)); }
absl::Status ClientProcessIndex(call::ClientProcessIndex& a) { return Answer(a, 0); }
absl::Status ClientDevices(call::ClientDevices& a) { return Answer(a, ListOf(a.object->devices)); }
absl::Status ClientAddressableDevices(call::ClientAddressableDevices& a) { return Answer(a, ListOf(a.object->devices)); }
absl::Status ClientAddressableMemories(call::ClientAddressableMemories& a) { return Answer(a, ListOf(a.object->memories)); }

absl::Status DeviceDescriptionId(call::DeviceDescriptionId& a) { return Answer(a, a.object->id); }
absl::Status DeviceDescriptionProcessIndex(call::DeviceDescriptionProcessIndex& a) { return Answer(a, 0); }
absl::Status DeviceDescriptionAttributes(call::DeviceDescriptionAttributes& a) { return Answer(a, NamedValues()); }
absl::Status DeviceDescriptionKind(call::DeviceDescriptionKind& a) { return Answer(a, ListOf(kPlatform)); }
absl::Status DeviceDescriptionDebugString(call::DeviceDescriptionDebugString& a) { return Answer(a, ListOf(a.object->short_name)); }
absl::Status DeviceDescriptionToString(call::DeviceDescriptionToString& a) { return Answer(a, ListOf(a.object->name)); }
absl::Status DeviceGetDescription(call::DeviceGetDescription& a) { return Answer(a, a.object); }
absl::Status DeviceIsAddressable(call::DeviceIsAddressable& a) { return Answer(a, true); }
absl::Status DeviceLocalHardwareId(call::DeviceLocalHardwareId& a) { return Answer(a, a.object->id); }
absl::Status DeviceAddressableMemories(call::DeviceAddressableMemories& a) { return Answer(a, ListOf(a.object->memories)); }
absl::Status DeviceDefaultMemory(call::DeviceDefaultMemory& a) { return Answer(a, a.object->memories[0]); }
absl::Status DeviceGetAttributes(call::DeviceGetAttributes& a) { return Answer(a, DeviceAttributes{.deleter = [](void*) {}}); }

absl::Status MemoryId(call::MemoryId& a) { return Answer(a, a.object->device->id * int{kMemoryKinds.size()} + a.object->kind); }
absl::Status MemoryKind(call::MemoryKind& a) { return Answer(a, ListOf(kMemoryKinds[a.object->kind])); }
absl::Status MemoryKindId(call::MemoryKindId& a) { return Answer(a, a.object->kind); }
absl::Status MemoryDebugString(call::MemoryDebugString& a) { return Answer(a, ListOf(a.object->name)); }
absl::Status MemoryToString(call::MemoryToString& a) { return Answer(a, ListOf(a.object->name)); }
absl::Status MemoryAddressableByDevices(call::MemoryAddressableByDevices& a) { return Answer(a, List<Device*>{&a.object->device, 1}); }
// clang-format on

}  // namespace hlojit::pjrt
