#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace hlojit {

struct PageStep {
  enum Kind {
    kModule,     // Shown as a diff against the module before it.
    kUnchanged,  // A pass that changed nothing; it has no text.
    kListing,    // Shown as it is.
  };
  Kind kind;
  std::string name;
  std::string text;
  double seconds = 0;
};

// One HTML page that needs no other file and no network.
std::string RenderPage(absl::string_view title, absl::Span<const PageStep> steps);

}  // namespace hlojit
