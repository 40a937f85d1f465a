#include "hlojit/tools/pjrt/request.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/pjrt/messages.h"

namespace hlojit::pjrt {
namespace {

std::string TextOf(const proto::OptionValue& value) {
  switch (value.value_case) {
    case HLOJIT__PJRT__OPTION_VALUE__VALUE_TEXT:
      return std::string(proto::View(value.text));
    case HLOJIT__PJRT__OPTION_VALUE__VALUE_FLAG:
      return value.flag ? "true" : "false";
    case HLOJIT__PJRT__OPTION_VALUE__VALUE_INTEGER:
      return absl::StrCat(value.integer);
    default:
      return absl::StrCat(value.real);
  }
}

// Without an assignment, the devices follow each other from the one that is named.
absl::StatusOr<Device*> DeviceFor(const proto::BuildOptions& build, int64_t replica,
                                  int64_t partition, int64_t position, const Client& client) {
  if (build.assignment == nullptr) {
    return client.FindDevice(std::clamp<int64_t>(build.device, 0, INT32_MAX) + position);
  }
  const proto::DeviceAssignment& assignment = *build.assignment;
  if (partition >= assignment.n_by_partition ||
      replica >= assignment.by_partition[partition]->n_by_replica) {
    return InvalidArgument("partition ", partition, " of replica ", replica, " has no device");
  }
  return client.FindDevice(assignment.by_partition[partition]->by_replica[replica]);
}

}  // namespace

absl::StatusOr<Request> Request::Read(absl::string_view bytes, const Client& client) {
  const auto message = proto::Unpack<proto::CompileRequest>(bytes);
  if (message == nullptr) return InvalidArgument("the options are no CompileOptionsProto");
  const proto::BuildOptions& build = proto::OrEmpty(message->build);
  Request request = {.bytes = std::string(bytes),
                     .replicas = std::max<int64_t>(build.replicas, 1),
                     .partitions = std::max<int64_t>(build.partitions, 1),
                     .is_unpartitioned = build.is_unpartitioned != 0,
                     .settings = client.settings};
  for (int64_t replica = 0; replica < request.replicas; ++replica) {
    for (int64_t partition = 0; partition < request.partitions; ++partition) {
      HLOJIT_ASSIGN_OR_RETURN(Device* const device, DeviceFor(build, replica, partition,
                                                              std::ssize(request.devices), client));
      request.devices.push_back(device);
    }
  }
  for (const auto* option : HLOJIT_REPEATED(*message, options)) {
    // A program that tunes XLA has to run unchanged.
    if (absl::StartsWith(proto::View(option->name), "xla_")) continue;
    HLOJIT_RETURN_IF_ERROR(
        request.settings.Set(proto::View(option->name), TextOf(proto::OrEmpty(option->value))));
  }
  return request;
}

std::string Request::Assignment() const {
  return proto::Packed<proto::DeviceAssignment>([&](proto::Arena& arena, auto& assignment) {
    assignment.replicas = static_cast<int32_t>(replicas);
    assignment.partitions = static_cast<int32_t>(partitions);
    arena.Resize(HLOJIT_REPEATED(assignment, by_partition), partitions);
    for (int64_t partition = 0; partition < partitions; ++partition) {
      proto::PartitionDevices& column = *assignment.by_partition[partition];
      arena.Resize(HLOJIT_REPEATED(column, by_replica), replicas);
      for (int64_t replica = 0; replica < replicas; ++replica) {
        column.by_replica[replica] = devices[replica * partitions + partition]->id;
      }
    }
  });
}

}  // namespace hlojit::pjrt
