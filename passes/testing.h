// Tests of passes in GoogleTest: HLO in, HLO out. CheckRewrite says all that they check.
#pragma once

#include "absl/strings/string_view.h"
#include "gtest/gtest.h"
#include "hlojit/passes/check_rewrite.h"

namespace hlojit {

// For a pass that must keep every result, pass its function and no flags.
inline void ExpectRewrite(PassFunction pass, absl::string_view before, absl::string_view after,
                          uint32_t flags = 0, absl::string_view options = "",
                          const Tolerance& tolerance = {}) {
  const absl::Status status =
      CheckRewrite({"under-test", pass, "", flags}, before, after, options, tolerance);
  EXPECT_TRUE(status.ok()) << status.message() << "\nThe input was:\n" << before;
}

inline void ExpectNoRewrite(PassFunction pass, absl::string_view text) {
  ExpectRewrite(pass, text, text);
}

}  // namespace hlojit
