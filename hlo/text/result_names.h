// HLO text has no place for the results' names, and XLA refuses a module attribute that it does not
// know. So they stand among the module's frontend attributes: `{result.0="loss",result.1="w"}`.
#pragma once

#include "hlojit/hlo/module.h"

namespace hlojit::text {

// Moves them from the opaque attributes to `result_names`.
void TakeResultNames(Module::Config& config);
// The opaque attributes, with the names among them.
OpaqueAttrs WithResultNames(const Module::Config& config);

}  // namespace hlojit::text
