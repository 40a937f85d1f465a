#include "hlojit/codegen/plan/donations.h"

#include "hlojit/hlo/aliases.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

Shape ParametersOf(const Computation& entry) {
  std::vector<Shape> shapes;
  for (const Instruction* parameter : entry.parameters()) shapes.push_back(parameter->shape());
  return Shape::Tuple(std::move(shapes));
}

// Each alias, and then each donor with the first free result of its shape.
absl::StatusOr<std::vector<Donation>> Declared(const OpaqueAttrs& attrs, const Shape& parameters,
                                               const Shape& result) {
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Alias> aliases, ReadAliases(attrs, kModuleAliasesKey));
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Alias> donors, ReadAliases(attrs, kDonorsKey));
  const std::vector<Shape> arguments = parameters.Leaves();
  const std::vector<Shape> results = result.Leaves();
  std::vector<bool> is_taken(results.size());
  std::vector<Donation> donations;
  for (const Alias& alias : aliases) {
    Donation& donation = donations.emplace_back();
    HLOJIT_ASSIGN_OR_RETURN(donation.argument, OperandLeafNumber(parameters, alias));
    HLOJIT_ASSIGN_OR_RETURN(donation.result, LeafNumber(result, alias.result_path));
    is_taken[donation.result] = true;
  }
  for (const Alias& donor : donors) {
    HLOJIT_ASSIGN_OR_RETURN(const int argument, OperandLeafNumber(parameters, donor));
    for (int r = 0; r < std::ssize(results); ++r) {
      if (is_taken[r] || results[r] != arguments[argument]) continue;
      is_taken[r] = true;
      donations.push_back({argument, r});
      break;
    }
  }
  return donations;
}

absl::Status Check(absl::Span<const Donation> donations, const std::vector<Shape>& arguments,
                   const std::vector<Shape>& results) {
  std::vector<bool> has_given(arguments.size());
  std::vector<bool> has_taken(results.size());
  for (const Donation& donation : donations) {
    const auto refuse = [&](const auto&... reason) {
      return InvalidArgument("cannot donate argument ", donation.argument, " to result ",
                             donation.result, ": ", reason...);
    };
    const auto [a, r] = donation;
    if (a < 0 || a >= std::ssize(arguments) || r < 0 || r >= std::ssize(results)) {
      return refuse("there are ", arguments.size(), " arguments and ", results.size(), " results");
    }
    if (has_given[a] || has_taken[r]) return refuse("one of them is in another donation");
    has_given[a] = has_taken[r] = true;
    if (arguments[a].byte_size() != results[r].byte_size()) {
      return refuse(arguments[a].ToString(), " and ", results[r].ToString(), " differ in size");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Donation>> ChooseDonations(
    const Module& module, const std::optional<std::vector<Donation>>& requested) {
  const Shape parameters = ParametersOf(*module.entry());
  const Shape& result = module.entry()->root()->shape();
  HLOJIT_ASSIGN_OR_RETURN(
      std::vector<Donation> donations,
      requested ? *requested : Declared(module.config().opaque_attrs, parameters, result));
  HLOJIT_RETURN_IF_ERROR(Check(donations, parameters.Leaves(), result.Leaves()));
  return donations;
}

}  // namespace hlojit
