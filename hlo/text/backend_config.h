#pragma once

#include "hlojit/hlo/attrs.h"
#include "hlojit/hlo/custom_call_options.h"

namespace hlojit::text {

// Never fails, since a config may be any text. It gives the entries before the first that it cannot
// read, and a target reports those that it misses.
CustomCallOptions ReadBackendConfig(const CustomCallAttrs& call);

}  // namespace hlojit::text
