#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hlojit/tools/lab/diagnosis/error_flow.h"

namespace hlojit {

using Seeds = std::vector<std::pair<int, double>>;  // Nodes, and the blame that starts at each.
using NodeSet = absl::flat_hash_set<int>;

// How much blame reaches each node, over all its passes. The `sinks` keep all that they get.
std::vector<double> TraceBlame(const ErrorFlow& flow, const Seeds& seeds, const NodeSet& sinks);

}  // namespace hlojit
