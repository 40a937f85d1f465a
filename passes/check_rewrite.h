#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "hlojit/passes/check.h"
#include "hlojit/passes/pass.h"

namespace hlojit {

// Runs `pass` on the HLO text `before` and fails unless
//   - the result is the graph `after`, whatever its names and the order of its lines;
//   - it verifies, and computes what `before` did; a pass that is kChangesValues, within
//     `tolerance` if that is set;
//   - the pass says truly whether it changed anything, and a second run changes nothing.
// `options` is `KEY=VALUE`, or several of them with colons between.
absl::Status CheckRewrite(const Pass& pass, absl::string_view before, absl::string_view after,
                          absl::string_view options = "", const Tolerance& tolerance = {});

}  // namespace hlojit
