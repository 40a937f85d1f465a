#include "hlojit/codegen/plan/donations.h"

#include <functional>

#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

// Each alias, then each donor with the first free result of its shape, and then those that are left
// with one of their size.
absl::StatusOr<std::vector<Donation>> Declared(const Module::Config& config,
                                               const Shape& parameters, const Shape& result) {
  const std::vector<Shape> arguments = parameters.Leaves();
  const std::vector<Shape> results = result.Leaves();
  std::vector<bool> is_taken(results.size());
  std::vector<Donation> donations;
  for (const Alias& alias : config.aliases) {
    Donation& donation = donations.emplace_back();
    HLOJIT_ASSIGN_OR_RETURN(donation.argument,
                            LeafNumber(parameters, alias.operand, alias.operand_path));
    HLOJIT_ASSIGN_OR_RETURN(donation.result, LeafNumber(result, alias.result_path));
    is_taken[donation.result] = true;
  }
  std::vector<int> donors;
  for (const Donor& donor : config.donors) {
    HLOJIT_ASSIGN_OR_RETURN(donors.emplace_back(),
                            LeafNumber(parameters, donor.parameter, donor.path));
  }
  const auto pair_up = [&](auto fits) {
    std::erase_if(donors, [&](int argument) {
      for (int r = 0; r < std::ssize(results); ++r) {
        if (is_taken[r] || !fits(arguments[argument], results[r])) continue;
        is_taken[r] = true;
        donations.push_back({argument, r});
        return true;
      }
      return false;
    });
  };
  pair_up(std::equal_to<Shape>());
  pair_up([](const Shape& argument, const Shape& result) {
    return argument.byte_size() > 0 && argument.byte_size() == result.byte_size();
  });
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
  const Module::Config& config = module.config();
  if (requested ? requested->empty() : config.aliases.empty() && config.donors.empty()) {
    return std::vector<Donation>();
  }
  const Shape parameters = TupleOfShapes(module.entry()->parameters());
  const Shape& result = module.entry()->root()->shape();
  HLOJIT_ASSIGN_OR_RETURN(std::vector<Donation> donations,
                          requested ? *requested : Declared(config, parameters, result));
  HLOJIT_RETURN_IF_ERROR(Check(donations, parameters.Leaves(), result.Leaves()));
  return donations;
}

}  // namespace hlojit
