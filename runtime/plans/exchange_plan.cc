#include "hlojit/runtime/plans/exchange_plan.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/module.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/communicator.h"
#include "hlojit/runtime/plans/params.h"

namespace hlojit {
namespace {

using Pattern = Exchange::Pattern;

constexpr RoutineBuffer kResult{RoutineBuffer::Kind::kResult, 0, /*is_written=*/true};

// Followed by a Membership for each device, and then by the groups' members as ints.
struct ExchangeParams {
  int64_t block_bytes;
  int32_t pattern;
  int32_t device_count;
  int64_t result_blocks;
};
struct Membership {
  int32_t first;
  int32_t size;
};

Pattern PatternOf(absl::string_view target) {
  if (target == kAllGatherTarget) return Pattern::kAllGather;
  if (target == kAllToAllTarget) return Pattern::kAllToAll;
  return target == kBroadcastTarget ? Pattern::kBroadcast : Pattern::kRotate;
}

Communicator* CommunicatorOrFail(RunContext& context) {
  if (context.communicator == nullptr) {
    context.failure = "the module is for several devices, and this runs it on one";
  }
  return context.communicator;
}

}  // namespace

absl::StatusOr<RoutinePlan> PlanExchange(const Instruction& call, const MachineModel&) {
  const auto& attrs = call.attrs<CustomCallAttrs>();
  const Pattern pattern = PatternOf(attrs.target);
  const int64_t device_count = call.parent().parent().config().device_count();

  const auto* listed = call.call_options().Find<std::vector<DimVector>>(kGroupsOption);
  DimVector members;
  std::vector<Membership> groups;
  int largest = 1;
  bool is_valid = call.operand_count() == 1 && call.shape().is_array();
  for (const DimVector& group :
       listed != nullptr ? absl::MakeSpan(*listed) : absl::Span<const DimVector>()) {
    const int first = static_cast<int>(members.size());
    members.insert(members.end(), group.begin(), group.end());
    groups.resize(members.size(), {first, static_cast<int>(group.size())});
    largest = std::max(largest, static_cast<int>(group.size()));
  }
  DimVector sorted = members;
  std::ranges::sort(sorted);
  is_valid &= std::ssize(members) == device_count &&
              std::ranges::equal(sorted, Sequence(std::ssize(members)));

  const bool stacks = pattern == Pattern::kAllGather || pattern == Pattern::kAllToAll;
  const int64_t result_blocks = stacks ? largest : 1;
  const int64_t operand_blocks = pattern == Pattern::kAllToAll ? largest : 1;
  const int64_t block_bytes = call.shape().byte_size() / result_blocks;
  if (!is_valid || call.operand(0)->type() != call.type() ||
      call.shape().byte_size() != result_blocks * block_bytes ||
      call.operand(0)->shape().byte_size() != operand_blocks * block_bytes) {
    return InvalidArgument(attrs.target, " needs groups that list each of the module's devices ",
                           "once, and one operand whose size fits them and the result");
  }

  std::vector<Membership> by_device(members.size());
  for (size_t i = 0; i < members.size(); ++i) by_device[members[i]] = groups[i];
  std::string params =
      ParamBytes(ExchangeParams{block_bytes, static_cast<int32_t>(pattern),
                                static_cast<int32_t>(device_count), result_blocks});
  for (const Membership& membership : by_device) params += ParamBytes(membership);
  for (const int64_t member : members) params += ParamBytes(static_cast<int>(member));
  // A stage of one row runs on the calling thread, as a communicator needs.
  return RoutinePlan{.calls = {{.symbol = "hlojit_exchange",
                                .function = hlojit_exchange,
                                .params = std::move(params),
                                .buffers = {{RoutineBuffer::Kind::kOperand, 0}, kResult}}}};
}

absl::StatusOr<RoutinePlan> PlanDeviceId(const Instruction& call, const MachineModel&) {
  if (call.operand_count() != 0 || call.shape() != Shape(ElementType::kU32)) {
    return InvalidArgument(kDeviceIdTarget, " takes no operands and gives u32[]");
  }
  return RoutinePlan{
      .calls = {
          {.symbol = "hlojit_device_id", .function = hlojit_device_id, .buffers = {kResult}}}};
}

void hlojit_exchange(void* const* buffers, int64_t, int64_t, const StageEnvironment* environment) {
  RunContext& context = *environment->context;
  Communicator* communicator = CommunicatorOrFail(context);
  if (communicator == nullptr) return;
  const auto& params = *static_cast<const ExchangeParams*>(environment->params);
  if (communicator->device_count() != params.device_count) {
    context.failure = "the module is for another number of devices than the communicator has";
    return;
  }
  const auto* memberships = reinterpret_cast<const Membership*>(&params + 1);
  const auto* members = reinterpret_cast<const int*>(memberships + params.device_count);
  const auto [first, size] = memberships[communicator->device()];
  const Exchange exchange = {.pattern = static_cast<Pattern>(params.pattern),
                             .group = absl::MakeSpan(members + first, size),
                             .block_bytes = params.block_bytes,
                             .send = buffers[0],
                             .receive = buffers[1]};
  // The communicator keeps the cause, and gives it when the run finishes.
  if (!communicator->Run(exchange).ok()) context.failure = "an exchange between devices failed";
  if (size < params.result_blocks) {
    std::fill_n(static_cast<std::byte*>(buffers[1]) + size * params.block_bytes,
                (params.result_blocks - size) * params.block_bytes, std::byte{0});
  }
}

void hlojit_device_id(void* const* buffers, int64_t, int64_t, const StageEnvironment* environment) {
  if (const Communicator* communicator = CommunicatorOrFail(*environment->context)) {
    *static_cast<uint32_t*>(buffers[0]) = communicator->device();
  }
}

}  // namespace hlojit
