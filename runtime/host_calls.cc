#include "hlojit/runtime/host_calls.h"

#include <algorithm>
#include <exception>

#include "absl/strings/escaping.h"
#include "hlojit/hlo/analysis/aliases.h"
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
  HLOJIT_ASSIGN_OR_RETURN(const HostCallSite site, SiteOf(call));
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

absl::StatusOr<HostCallSite> SiteOf(const Instruction& call) {
  const auto& attrs = call.attrs<CustomCallAttrs>();
  const Shape operands = TupleOfShapes(call.operands());
  HostCallSite site{attrs.target, attrs.backend_config, operands.Leaves(), call.shape().Leaves()};
  for (const Alias& alias : attrs.aliases) {
    // Lowering has turned each token into an empty tuple, and it has no data to copy.
    const absl::StatusOr<int> operand = LeafNumber(operands, alias.operand, alias.operand_path);
    const absl::StatusOr<int> result = LeafNumber(call.shape(), alias.result_path);
    if (!operand.ok() && !result.ok()) continue;
    if (!operand.ok() || !result.ok() ||
        site.operands[*operand].byte_size() != site.results[*result].byte_size()) {
      return InvalidArgument("output_to_operand_aliasing has to pair arrays of one size");
    }
    site.aliases.push_back({*operand, *result});
  }
  return site;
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
  for (const auto [operand, result] : binding.site->aliases) {
    const ArrayView& from = binding.operands[operand];
    std::copy_n(static_cast<const std::byte*>(from.data), from.shape.byte_size(),
                static_cast<std::byte*>(binding.results[result].data));
  }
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
