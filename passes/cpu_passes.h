#pragma once

#include <optional>

#include "absl/types/span.h"
#include "hlojit/passes/forms.h"
#include "hlojit/passes/pass.h"

namespace hlojit {

// The built-in pipeline, in order. A pass may have several rows.
absl::Span<const Pass> CpuPasses();

// The form that a module has from the end of this pass on, if that is a new one.
std::optional<Form> FormAfter(absl::string_view pass);

}  // namespace hlojit
