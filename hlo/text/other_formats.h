#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace hlojit::text {

// For text that did not parse: an error that says what it is instead, and how to get HLO. OK if it
// is nothing that people mistake for HLO text.
absl::Status RefuseOtherFormats(absl::string_view text);

}  // namespace hlojit::text
