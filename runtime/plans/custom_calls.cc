#include "hlojit/runtime/plans/custom_calls.h"

#include <functional>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "hlojit/hlo/custom_call_targets.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/host_call_sites.h"
#include "hlojit/runtime/plans/exchange_plan.h"
#include "hlojit/runtime/plans/linalg/linalg_plan.h"
#include "hlojit/runtime/plans/linalg/targets.h"
#include "hlojit/runtime/plans/sort_plan.h"
#include "hlojit/runtime/routines/host_call.h"
#include "hlojit/runtime/routines/seed.h"

namespace hlojit {
namespace {

using Planner = std::function<absl::StatusOr<RoutinePlan>(const Instruction&, const MachineModel&)>;

absl::StatusOr<RoutinePlan> PlanSeed(const Instruction& call, const MachineModel&) {
  if (call.operand_count() != 0 || call.shape() != Shape(ElementType::kU64)) {
    return InvalidArgument(kSeedTarget, " takes no operands and gives u64[]");
  }
  const RoutineBuffer result{RoutineBuffer::Kind::kResult, 0, /*is_written=*/true};
  return RoutinePlan{
      .calls = {{.symbol = "hlojit_seed", .function = hlojit_seed, .buffers = {result}}}};
}

// Null for an unknown target.
Planner FindPlanner(absl::string_view target, VectorUnit unit = VectorUnit::kBaseline) {
  if (target == kSeedTarget) return PlanSeed;
  const auto for_unit = [unit](auto plan) {
    return [=](const Instruction& call, const MachineModel& machine) {
      return plan(call, unit, machine);
    };
  };
  if (target == kSortByKeysTarget) return for_unit(PlanSortByKeys);
  if (IsDeviceTarget(target)) return target == kDeviceIdTarget ? PlanDeviceId : PlanExchange;
  if (target == kSparseProductTarget) return for_unit(PlanSparseProduct);
  if (FindLinalgTarget(target) != nullptr) return for_unit(PlanLinalg);
  return nullptr;
}

bool IsBuiltIn(absl::string_view target) { return IsLoweredTarget(target) || FindPlanner(target); }

absl::string_view Advice(absl::string_view target) {
  if (absl::StrContains(target, "python") && absl::StrContains(target, "callback")) {
    return "this calls back into Python, so it runs only under JAX_PLATFORMS=hlojit or hlojit.jit; "
           "export the function without jax.debug.print, pure_callback and io_callback";
  }
  if (target == "InspectSharding" || target == "CustomSPMDPartitioning") {
    return "on several devices, jax.debug.inspect_array_sharding and custom_partitioning need "
           "XLA's partitioner";
  }
  if (!absl::StartsWith(target, "lapack_")) {
    return "docs/ops.md lists the targets; a module exported for another platform than the CPU "
           "calls that platform's libraries";
  }
  return absl::EndsWith(target, "_ffi")
             ? "docs/linear-algebra.md lists the routines that are supported"
             : "this is how an older JAX calls LAPACK; a current one "
               "emits targets that end in _ffi";
}

absl::Status UnknownTarget(absl::string_view target) {
  return Unimplemented("unknown custom-call target \"", absl::Utf8SafeCEscape(target), "\"\n",
                       "note: ", Advice(target));
}

}  // namespace

absl::Status CheckCustomCallTargets(const Module& module, const CustomCalls& hosts) {
  for (const auto& [target, function] : hosts) {
    if (IsBuiltIn(target)) return InvalidArgument("the custom call \"", target, "\" is built in");
  }
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* call : computation->PostOrder()) {
      if (!IsHostCall(*call)) continue;
      const std::string& target = call->attrs<CustomCallAttrs>().target;
      if (!hosts.contains(target)) return call->Locate(UnknownTarget(target));
    }
  }
  return absl::OkStatus();
}

bool IsHostCall(const Instruction& op) {
  return op.is(Opcode::kCustomCall) && !IsBuiltIn(op.attrs<CustomCallAttrs>().target);
}

absl::StatusOr<RoutinePlan> PlanHostCall(const Instruction& call) {
  const absl::StatusOr<HostCallSite> found = SiteOf(call);
  if (!found.ok()) return call.Locate(found.status());
  const HostCallSite& site = *found;
  RoutineCall routine{.symbol = "hlojit_host_call", .function = hlojit_host_call};
  for (int i = 0; i < std::ssize(site.operands); ++i) {
    routine.buffers.push_back({RoutineBuffer::Kind::kOperand, i});
  }
  for (int i = 0; i < std::ssize(site.results); ++i) {
    routine.buffers.push_back({RoutineBuffer::Kind::kResult, i, /*is_written=*/true});
  }
  return RoutinePlan{.calls = {std::move(routine)}};
}

absl::StatusOr<RoutinePlan> PlanCustomCall(const Instruction& call, VectorUnit unit,
                                           const MachineModel& machine) {
  const absl::string_view target = call.attrs<CustomCallAttrs>().target;
  const Planner planner = FindPlanner(target, unit);
  if (!planner) return UnknownTarget(target);
  return planner(call, machine);
}

}  // namespace hlojit
