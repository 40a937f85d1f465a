#include "hlojit/passes/lowering/devices.h"

#include <algorithm>
#include <string>

#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit {
namespace {

using enum Opcode;
using Lists = std::vector<DimVector>;

bool HasGroups(const Instruction& op) {
  return std::holds_alternative<CollectiveAttrs>(op.attrs());
}
bool Permutes(const Instruction& op) {
  return op.is(kCollectivePermute) || op.is(kCollectivePermuteStart);
}

// What the numbers in a collective's attributes stand for.
struct Numbering {
  const char* noun;
  int64_t count;   // Of the numbers.
  int64_t stride;  // From one number's first device to the next one's.
  int64_t width;   // The devices that a number stands for, which are consecutive.
  // Each group exists so many times, so far apart.
  int64_t copies;
  int64_t copy_stride;
};

Numbering NumberingOf(const Instruction& op, const Module::Config& config) {
  const auto& attrs = op.attrs<CollectiveAttrs>();
  const int64_t replicas = config.replica_count;
  const int64_t partitions = config.num_partitions;
  if (attrs.use_global_device_ids) return {"device", replicas * partitions, 1, 1, 1, 0};
  if (attrs.channel_id <= 0) return {"replica", replicas, partitions, 1, partitions, 1};
  if (Permutes(op) || op.is(kAllToAll) || op.is(kCollectiveBroadcast)) {
    return {"partition", partitions, 1, 1, replicas, partitions};
  }
  return {"replica", replicas, partitions, partitions, 1, 0};
}

absl::Status CheckRange(const Instruction& op, const Lists& lists, const Numbering& numbering) {
  for (const DimVector& list : lists) {
    for (const int64_t number : list) {
      if (number >= 0 && number < numbering.count) continue;
      return InvalidArgument("this ", Name(op.opcode()), " names ", numbering.noun, " ", number,
                             ", but the module runs on ", numbering.count, " ", numbering.noun,
                             numbering.count == 1 ? "" : "s");
    }
  }
  return absl::OkStatus();
}

// The chains and cycles that the pairs form.
absl::StatusOr<DeviceGroups> FromPairs(const Instruction& op, const Numbering& numbering) {
  const Lists& pairs = op.attrs<CollectiveAttrs>().source_target_pairs;
  HLOJIT_RETURN_IF_ERROR(CheckRange(op, pairs, numbering));
  constexpr int64_t kNone = -1;
  DimVector target(numbering.count, kNone);
  DeviceGroups found{.receives = DimVector(numbering.count, 0)};
  for (const DimVector& pair : pairs) {
    if (pair.size() != 2 || target[pair[0]] != kNone || found.receives[pair[1]] != 0) {
      return InvalidArgument("source_target_pairs has to hold pairs, with each ", numbering.noun,
                             " at most once as a source and once as a target");
    }
    target[pair[0]] = pair[1];
    found.receives[pair[1]] = 1;
  }
  std::vector<bool> is_placed(numbering.count);
  for (const int64_t first_receives : {0, 1}) {  // A chain has to be entered at its head.
    for (int64_t first = 0; first < numbering.count; ++first) {
      if (is_placed[first] || found.receives[first] != first_receives) continue;
      DimVector& group = found.groups.emplace_back();
      for (int64_t next = first; next != kNone && !is_placed[next]; next = target[next]) {
        group.push_back(next);
        is_placed[next] = true;
      }
    }
  }
  return found;
}

absl::StatusOr<DeviceGroups> FromReplicaGroups(const Instruction& op, const Numbering& numbering) {
  DeviceGroups found{op.attrs<CollectiveAttrs>().replica_groups, DimVector(numbering.count, 0)};
  HLOJIT_RETURN_IF_ERROR(CheckRange(op, found.groups, numbering));
  std::erase(found.groups, DimVector());
  if (found.groups.empty()) found.groups = {Sequence(numbering.count)};
  for (const DimVector& group : found.groups) {
    for (const int64_t number : group) {
      if (found.receives[number]++ == 0) continue;
      return InvalidArgument("replica_groups lists ", numbering.noun, " ", number, " twice");
    }
  }
  for (int64_t number = 0; number < numbering.count; ++number) {
    if (found.receives[number] != 0) continue;
    if (!op.is(kCollectiveBroadcast)) {
      return InvalidArgument("the module runs on ", numbering.count, " ", numbering.noun,
                             "s, but this ", Name(op.opcode()), " leaves out ", numbering.noun, " ",
                             number);
    }
    found.groups.push_back({number});
  }
  return found;
}

DeviceGroups ToDevices(const DeviceGroups& numbered, const Numbering& numbering) {
  DeviceGroups devices{.receives = DimVector(numbering.count * numbering.width * numbering.copies)};
  for (int64_t copy = 0; copy < numbering.copies; ++copy) {
    for (const DimVector& numbers : numbered.groups) {
      DimVector& group = devices.groups.emplace_back();
      for (const int64_t number : numbers) {
        for (int64_t i = 0; i < numbering.width; ++i) {
          group.push_back(copy * numbering.copy_stride + number * numbering.stride + i);
          devices.receives[group.back()] = numbered.receives[number];
        }
      }
    }
  }
  return devices;
}

// Whether the operands and the result suit a group of `size`.
bool ShapesFit(const Instruction& op, int64_t size) {
  const DimVector& along = op.attrs<CollectiveAttrs>().dims;
  if (op.is(kAllToAll)) {
    if (!along.empty()) return op.dims()[along[0]] % size == 0;
    return op.operand_count() == size &&
           std::ranges::count(op.operands(), op.operand(0)->shape(), &Instruction::shape) == size;
  }
  if (!op.is(kAllGather) && !op.is(kAllGatherStart) && !op.is(kReduceScatter)) return true;
  const Shape& result = op.is(kAllGatherStart) ? op.shape().elements()[1] : op.shape();
  return std::ranges::equal(op.operands(), result.Leaves(), [&](auto* operand, const Shape& leaf) {
    const int64_t before = operand->dims()[along[0]];
    const int64_t after = leaf.dim(along[0]);
    const auto [part, whole] = std::minmax(before, after);
    return whole % size == 0 && whole / size == part;
  });
}

absl::Status CheckAllGroups(const Module& module, const Module::Config& config) {
  for (const Computation* computation : CalleesFirst({module.entry()})) {
    for (const Instruction* op : computation->PostOrder()) {
      if (HasGroups(*op)) HLOJIT_RETURN_IF_ERROR(op->Locate(GroupsOf(*op, config).status()));
    }
  }
  return absl::OkStatus();
}

// XLA's partitioner gives each collective a channel, and pmap gives none.
bool LooksPartitioned(const Module& module) {
  const auto has = [&](Opcode opcode) {
    return lowering::AnyInstruction(module, [&](const Instruction& op) { return op.is(opcode); });
  };
  const bool has_channels = lowering::AnyInstruction(module, [](const Instruction& op) {
    return HasGroups(op) && op.attrs<CollectiveAttrs>().channel_id > 0;
  });
  return has(kPartitionId) || (has_channels && !has(kReplicaId));
}

}  // namespace

int64_t DeviceCount(const Module& module) {
  const bool depends = lowering::AnyInstruction(module, [](const Instruction& op) {
    return op.has(kCollective) ||
           (op.is(kCustomCall) && IsDeviceTarget(op.attrs<CustomCallAttrs>().target));
  });
  return depends ? module.config().device_count() : 1;
}

absl::Status AssignDevices(Module& module, int count) {
  Module::Config& config = module.config();
  if (config.device_count() == count) return absl::OkStatus();
  if (config.device_count() != 1) {
    return Locate(InvalidArgument("the module is for ", config.device_count(), " devices, not ",
                                  count, "\nnote: it has replica_count=", config.replica_count,
                                  " and num_partitions=", config.num_partitions),
                  module.source(), {});
  }
  const bool prefers_partitions = LooksPartitioned(module);
  absl::Status first_error;
  for (int fewer = 1; fewer <= count; ++fewer) {
    if (count % fewer != 0) continue;
    Module::Config candidate = config;
    candidate.replica_count = prefers_partitions ? fewer : count / fewer;
    candidate.num_partitions = count / candidate.replica_count;
    const absl::Status status = CheckAllGroups(module, candidate);
    if (status.ok()) {
      config = candidate;
      return status;
    }
    first_error.Update(status);
  }
  return first_error;
}

int64_t DeviceGroups::largest_size() const {
  return std::ssize(*std::ranges::max_element(groups, {}, &DimVector::size));
}

absl::StatusOr<DeviceGroups> GroupsOf(const Instruction& collective, const Module::Config& config) {
  const Numbering numbering = NumberingOf(collective, config);
  HLOJIT_ASSIGN_OR_RETURN(const DeviceGroups numbered,
                          Permutes(collective) ? FromPairs(collective, numbering)
                                               : FromReplicaGroups(collective, numbering));
  DeviceGroups devices = ToDevices(numbered, numbering);
  for (const DimVector& group : devices.groups) {
    if (ShapesFit(collective, std::ssize(group))) continue;
    return InvalidArgument("the shapes of this ", Name(collective.opcode()),
                           " do not fit a group of ", group.size(),
                           group.size() == 1 ? " device" : " devices");
  }
  return devices;
}

}  // namespace hlojit
