#pragma once

#include "hlo.pb.h"
#include "hlojit/hlo/source.h"

namespace hlojit::proto {

// The module's `input_output_alias` and `buffer_donor`, as HLO text spells them.
OpaqueAttrs ReadDonations(const Module& message);

}  // namespace hlojit::proto
