#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/sharding.h"
#include "hlojit/hlo/stablehlo/program.h"

namespace hlojit::stablehlo {

// One for each argument of the function, and one for each value that it returns.
struct EntryShardings {
  std::vector<Sharding> arguments;
  std::vector<Sharding> results;
};

// Those that `function` declares, and a choice for the rest.
absl::StatusOr<EntryShardings> ChooseShardings(const Program& program, const Operation& function,
                                               int64_t partitions);

}  // namespace hlojit::stablehlo
