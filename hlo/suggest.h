#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace hlojit {

// "\nnote: did you mean 'NAME'?", to end an error's message with, where NAME is the known name that
// `word` most likely misspells or abbreviates. Empty if none is close.
std::string DidYouMean(absl::string_view word, absl::Span<const absl::string_view> known);

}  // namespace hlojit
