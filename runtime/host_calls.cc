#include "hlojit/runtime/host_calls.h"

#include <exception>

#include "absl/strings/escaping.h"
#include "hlojit/runtime/external_ops.h"
#include "hlojit/runtime/host_call_sites.h"

namespace hlojit {
namespace {

std::string Quoted(absl::string_view target) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(target), "\"");
}

// Generated code has no unwinding tables, so an exception has to end here.
absl::Status Invoke(const CustomCallFunction& function, const CustomCall& call) {
  try {
    return function(call);
  } catch (const std::exception& exception) {
    return absl::UnknownError(absl::StrCat("exception: ", exception.what()));
  } catch (...) {
    return absl::UnknownError("exception of an unknown type");
  }
}

absl::StatusOr<Literal> CallOnLiterals(const Instruction& call, absl::Span<const Literal> operands,
                                       const CustomCalls& calls) {
  const HostCallSite site = SiteOf(call);
  const std::vector<Literal> leaves = Literal::Tuple({operands.begin(), operands.end()}).Leaves();
  std::vector<Literal> results(site.results.begin(), site.results.end());
  std::vector<void*> buffers;
  for (const Literal& leaf : leaves) buffers.push_back(const_cast<std::byte*>(leaf.data()));
  for (Literal& result : results) buffers.push_back(result.mutable_data());
  HostCallDispatcher dispatcher({&site, 1}, calls);
  if (!dispatcher.Call(0, buffers.data())) return dispatcher.TakeFailure();
  return Literal::FromLeaves(call.shape(), results);
}

}  // namespace

HostCallSite SiteOf(const Instruction& call) {
  const auto& attrs = call.attrs<CustomCallAttrs>();
  std::vector<Shape> operands;
  for (const Instruction* operand : call.operands()) operands.push_back(operand->shape());
  return {attrs.target, attrs.backend_config, Shape::Tuple(std::move(operands)).Leaves(),
          call.shape().Leaves()};
}

absl::Status CheckBound(absl::Span<const HostCallSite> sites, const CustomCalls& calls) {
  for (const HostCallSite& site : sites) {
    if (const auto found = calls.find(site.target); found == calls.end() || !found->second) {
      return absl::NotFoundError("no function is given for the custom call " + Quoted(site.target));
    }
  }
  return absl::OkStatus();
}

HostCallDispatcher::HostCallDispatcher(absl::Span<const HostCallSite> sites,
                                       const CustomCalls& calls) {
  for (const HostCallSite& site : sites) {
    Binding binding{&site, &calls.at(site.target)};
    for (const Shape& shape : site.operands) binding.operands.emplace_back(shape, nullptr);
    for (const Shape& shape : site.results) binding.results.emplace_back(shape, nullptr);
    bindings_.push_back(std::move(binding));
  }
}

bool HostCallDispatcher::Call(int64_t site, void* const* buffers) noexcept {
  Binding& binding = bindings_[site];
  for (ArrayView& view : binding.operands) view.data = *buffers++;
  for (MutableArrayView& view : binding.results) view.data = *buffers++;
  const absl::Status status =
      Invoke(*binding.function, {binding.operands, binding.results, binding.site->config});
  if (status.ok()) return true;
  failure_ = absl::Status(status.code(), absl::StrCat("custom call ", Quoted(binding.site->target),
                                                      ": ", status.message()));
  return false;
}

ExternalOpHandler InterpreterHandler(CustomCalls calls, uint64_t seed) {
  return [calls = std::move(calls), built_in = RoutineHandler(seed)](
             const Instruction& op, absl::Span<const Literal> operands) {
    const bool is_hosts =
        op.is(Opcode::kCustomCall) && calls.contains(op.attrs<CustomCallAttrs>().target);
    return is_hosts ? CallOnLiterals(op, operands, calls) : built_in(op, operands);
  };
}

}  // namespace hlojit
